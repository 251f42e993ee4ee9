#include "worker/policy.h"

#include <algorithm>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"

namespace tercet::worker {

const Principal* Policy::client(const std::string& key) const {
  const auto found = std::ranges::find(clients, key, &Principal::key);
  return found == clients.end() ? nullptr : &*found;
}

std::set<std::string> Policy::keys_of(const std::vector<std::string>& names) const {
  std::set<std::string> keys;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(clients, name, &Principal::name);
    require(name == every_client || found != clients.end(),
            "there is no client \"{}\"; name one that the workers know, or \"*\" for all",
            printable(name, 64));
    keys.insert(name == every_client ? name : found->key);
  }
  return keys;
}

std::vector<std::string> Policy::names_of(const std::set<std::string>& keys) const {
  if (keys.contains(every_client)) return {every_client};
  std::vector<std::string> names;
  for (const Principal& known : clients) {
    if (keys.contains(known.key)) names.push_back(known.name);
  }
  return names;
}

bool Policy::is_among(const std::set<std::string>& readers, const Principal& reader) const {
  return readers.contains(reader.key) ||
         (readers.contains(every_client) && client(reader.key) != nullptr);
}

const Source* Policy::forbidden(const Label& label, const Principal& reader) const {
  const auto found = std::ranges::find_if(label, [&](const Source& source) {
    if (source.owner.key == reader.key) return false;
    if (!source.is_published()) return !is_among(source.readers, reader);
    return is_own(source) && (find(source) == nullptr || !is_among(find(source)->readers, reader));
  });
  return found == label.end() ? nullptr : &*found;
}

void Policy::require_reader(const Label& label, const Principal& reader) const {
  const Source* source = forbidden(label, reader);
  if (source == nullptr) return;
  refuse("{0} may not see a value that derives from {1}; ask {2} to make {0} a reader{3}",
         reader.name, source->describe(), source->owner.name,
         source->is_published() ? ", or to approve a plan" : "");
}

void Policy::require_committee(const Label& label, const Committee& committee) const {
  for (const Source& source : label) {
    if (!is_own(source)) continue;
    require(find(source) != nullptr && find(source)->committees.contains(committee.digest()),
            "this session's committee may not hold shares of {}; ask {} to add it to the data's "
            "`committees`",
            source.describe(), self.name);
  }
}

const Dataset& Policy::dataset(const Source& source, const plan::Type& type) const {
  const auto found = datasets.find(source.name);
  require(found != datasets.end(), "{} publishes nothing called {}; `search` lists what there is",
          self.name, source.name);
  const Published& listing = found->second.listing;
  require(listing.version == source.version,
          "{} has the version {} now, not {}; search again, or propose the plan again",
          source.describe(), listing.version, source.version);
  require(listing.port.dtype == type.dtype && listing.port.dims == type.dims,
          "{} is {} {}, not {} {}", source.describe(), name_of(listing.port.dtype),
          to_string(listing.port.dims), name_of(type.dtype), to_string(type.dims));
  return found->second;
}

bool Policy::is_own(const Source& source) const {
  return source.is_published() && source.owner.key == self.key;
}

/// What derives from a version that is no longer published is for its owner alone.
const Dataset* Policy::find(const Source& source) const {
  const auto found = datasets.find(source.name);
  const bool is_current =
      found != datasets.end() && found->second.listing.version == source.version;
  return is_current ? &found->second : nullptr;
}

}  // namespace tercet::worker
