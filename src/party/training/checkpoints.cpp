#include "party/training/checkpoints.h"

#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "base/files.h"
#include "base/require.h"
#include "base/shapes.h"
#include "committee/codec.h"
#include "committee/handshake.h"
#include "committee/quorum.h"

namespace tercet::training {
namespace {

namespace fs = std::filesystem;
using committee::Saved;

const fs::path& prepared(const fs::path& folder) {
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST)
    refuse("cannot make the folder {}: {}", folder.string(),
           std::generic_category().message(errno));
  require(fs::is_directory(folder), "{} is not a folder", folder.string());
  require_writable(folder / "checkpoint");
  return folder;
}

}  // namespace

NamedShares first_holders_blanks(net::Mesh& mesh, NamedShares shares) {
  constexpr std::size_t longest = 1 << 24;
  for (auto& [name, parts] : shares) {
    for (ring::RingTensor& part : parts) part = ring::RingTensor::blank(part.ring(), part.shape());
  }
  return committee::decode<NamedShares>(
      committee::swap_texts(mesh, committee::encode(shares), longest).front());
}

Checkpoints::Checkpoints(const fs::path& folder, Provenance provenance, const runtime::Log& notice)
    : provenance_(std::move(provenance)), store_(prepared(folder), notice) {
  const std::vector<committee::ShareStore::Entry> all =
      store_.find([](const Saved& saved) { return saved.generation.epoch > 0; });
  for (const committee::ShareStore::Entry& saved : all)
    provenance_.require_same(saved->share_digest, saved->generation.epoch, folder.string());
  if (!all.empty() && provenance_.is_format_1(all.back()->share_digest)) {
    notice(fmt::format(
        "the checkpoints in {} are of format 1, and cannot show whether the data, the first values "
        "or the learning rates have changed",
        folder.string()));
  }
}

std::vector<committee::Generation> Checkpoints::generations() const {
  std::vector<committee::Generation> all;
  for (const committee::ShareStore::Entry& saved : store_.find([](const Saved&) { return true; }))
    all.push_back(saved->generation);
  return all;
}

NamedShares Checkpoints::load(const committee::Generation& generation) const {
  const committee::ShareStore::Entry saved =
      store_.find([&](const Saved& any) { return any.generation == generation; }).at(0);
  NamedShares shares;
  for (const committee::SavedTensor& tensor : saved->tensors)
    shares[tensor.port.name] = tensor.parts;
  return shares;
}

void Checkpoints::save(const committee::Generation& generation, const NamedShares& shares,
                       net::Mesh& mesh, int holders, std::int64_t kept_until) {
  Saved saved;
  saved.share_digest = provenance_.text(generation.epoch);
  saved.name = "checkpoint";
  saved.generation = generation;
  for (const auto& [name, parts] : shares) {
    committee::SavedTensor& tensor = saved.tensors.emplace_back();
    tensor.port.name = name;
    tensor.port.dims = to_dims(parts.at(0).shape());
    tensor.parts = parts;
  }
  try {
    store_.add(std::move(saved));
  } catch (const Error& error) {
    throw Error(Failure::other, error.what());  // no longer a refusal, since inputs were shared
  }
  committee::vote(mesh, holders, {});  // a holder that could not write never votes
  store_.remove([&](const Saved& other) {
    const bool is_kept = other.generation.epoch > 0 && other.generation.epoch <= kept_until;
    return other.generation != generation && !is_kept;
  });
}

}  // namespace tercet::training
