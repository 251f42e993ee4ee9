#include "worker/averages.h"

#include <algorithm>

#include "base/files.h"
#include "base/require.h"
#include "base/text.h"
#include "committee/codec.h"
#include "committee/sealed.h"

// The file ID.average has the kind `average`. Its record has the names of a closed round's
// reporters, and their tags of its model.

namespace tercet::worker {
namespace {

namespace fs = std::filesystem;

constexpr int average_version = 1;

}  // namespace

Averages::Averages(fs::path folder) : folder_(std::move(folder)) {
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    if (file.path().extension() != ".average") continue;
    const std::string contents = read_file(file.path(), "note of an average");
    try {
      insert(committee::decode<Average>(
          committee::unseal(contents, "average", average_version,
                            "copy that file from another worker of the committee")
              .body));
    } catch (const Error& error) {
      refuse("cannot use {}: {}", file.path().string(), error.what());
    }
  }
}

void Averages::require_allowed(const committee::Saved& round) const {
  const std::lock_guard lock(mutex_);
  allowed(round);
}

void Averages::add(const committee::Saved& round) {
  const std::lock_guard lock(mutex_);
  const Average average = allowed(round);
  if (!folder_.empty()) {
    write_file(folder_ / (round.round.value().id + ".average"),
               committee::seal("average", average_version, committee::encode(average)),
               Secrecy::owner_only);
  }
  insert(average);
}

Averages::Average Averages::allowed(const committee::Saved& round) const {
  Average average{{}, round.model_tags};
  for (const committee::Principal& client : round.round.value().reported)
    average.reporters.insert(client.name);
  for (const std::string& tag : average.model_tags) {
    const auto earlier = reporters_.find(tag);
    if (earlier == reporters_.end() || *earlier->second == average.reporters) continue;
    std::vector<std::string> odd;
    std::ranges::set_symmetric_difference(*earlier->second, average.reporters,
                                          std::back_inserter(odd));
    refuse(
        "reports on this model have been averaged before, and a second average over other clients "
        "would give away single changes; close it with the same clients as then, or `erase` it and "
        "open a round on the updated model; the two differ in {}",
        in_words(odd));
  }
  return average;
}

void Averages::insert(const Average& average) {
  const auto reporters = std::make_shared<const std::set<std::string>>(average.reporters);
  for (const std::string& tag : average.model_tags) reporters_.emplace(tag, reporters);
}

}  // namespace tercet::worker
