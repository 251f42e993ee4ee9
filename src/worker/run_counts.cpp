#include "worker/run_counts.h"

#include <algorithm>
#include <sstream>

#include "base/files.h"
#include "base/require.h"
#include "committee/codec.h"
#include "committee/sealed.h"
#include "crypto/sha256.h"

// The file `runs` has the secret for stamps, each dataset's stamp when the file was made, which
// holds for proposals that name none, and each approved plan's count of runs.
//
// Version 1 is text with no checksum: a plan's SHA-256 and its count on each line. A worker
// rewrites it when it starts, and takes a higher count from the log of releases if that has one.

namespace tercet::worker {
namespace {

constexpr int runs_version = 2;
constexpr std::size_t stamp_size = 32;
constexpr std::string_view heading_1 = "tercet runs 1\n";
constexpr std::string_view mend =
    "restore it, or delete it, after which every approved plan must be proposed again";

std::map<std::string, std::int64_t> read_version_1(const std::string& text) {
  std::map<std::string, std::int64_t> runs;
  std::istringstream lines(text.substr(heading_1.size()));
  for (std::string line; getline(lines, line);) {
    std::istringstream words(line);
    std::string plan;
    require(words >> plan >> runs[plan] && words.eof() && runs[plan] >= 0, "it is damaged; {}",
            mend);
  }
  return runs;
}

}  // namespace

RunCounts::RunCounts(const std::filesystem::path& folder, const Policy& policy,
                     const ReleaseLog& releases)
    : path_(folder / "runs") {
  if (std::filesystem::exists(path_)) {
    const std::string text = read_file(path_, "count of approved runs");
    try {
      if (!text.starts_with(heading_1)) {
        contents_ =
            committee::decode<Contents>(committee::unseal(text, "runs", runs_version, mend).body);
        return;
      }
      contents_.spent = read_version_1(text);
    } catch (const Error& error) {
      refuse("cannot use {}, which counts the approved runs: {}", path_.string(), error.what());
    }
  }
  // The file is missing, or has no checksum, so the log of releases may know of more runs.
  for (const auto& [plan, runs] : releases.approved_runs())
    contents_.spent[plan] = std::max(contents_.spent[plan], runs);
  contents_.secret = committee::random_name();
  for (const auto& [name, dataset] : policy.datasets)
    contents_.first_stamps[name] = stamp_of(dataset);
}

void RunCounts::save() {
  const std::lock_guard lock(mutex_);
  if (!path_.empty())
    write_file(path_, committee::seal("runs", runs_version, committee::encode(contents_)),
               Secrecy::owner_only);
}

std::string RunCounts::stamp_of(const Dataset& dataset) const {
  return crypto::sha256_hex(contents_.secret + dataset.digest).substr(0, stamp_size);
}

std::string RunCounts::first_stamp_of(const std::string& name) const {
  return contents_.first_stamps.contains(name) ? contents_.first_stamps.at(name) : "";
}

std::int64_t RunCounts::spent(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  return contents_.spent.contains(key) ? contents_.spent.at(key) : 0;
}

void RunCounts::set_spent(const std::map<std::string, std::int64_t>& counts) {
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, count] : counts) contents_.spent[key] = count;
  }
  save();
}

}  // namespace tercet::worker
