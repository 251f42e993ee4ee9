#include "worker/ledger.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <ctime>
#include <sstream>

#include "base/dtype.h"
#include "base/files.h"
#include "base/require.h"
#include "base/shapes.h"

// docs/formats.md describes both files.

namespace tercet::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view runs_heading = "tercet runs 1";

std::map<std::string, std::int64_t> read_runs(const fs::path& path) {
  std::map<std::string, std::int64_t> runs;
  if (!fs::exists(path)) return runs;
  std::istringstream text(read_file(path, "count of approved runs"));
  std::string line;
  bool is_whole = getline(text, line) && line == runs_heading;
  while (is_whole && getline(text, line)) {
    std::istringstream words(line);
    std::string plan;
    is_whole = words >> plan >> runs[plan] && words.eof() && runs[plan] >= 0;
  }
  require(is_whole,
          "{} is damaged or from a newer Tercet; restore it, since without it approved plans could "
          "run again",
          path.string());
  return runs;
}

/// Every text in it is a checked name or a key, and needs no escape.
std::string line_of(const Release& release) {
  std::vector<std::string> values;
  values.reserve(release.values.size());
  for (const Port& port : release.values)
    values.push_back(fmt::format("\"{} {}\"", name_of(port.dtype), to_string(port.dims)));
  std::set<std::string> sources;
  for (const Source& source : release.label) {
    sources.insert(fmt::format("\"{}{}{}\"", source.describe(), source.is_published() ? "@" : "",
                               source.version));
  }
  return fmt::format(
      R"({{"version":1,"time":"{:%FT%TZ}","request":"{}","client":"{}","to":"{}","key":"{}",)"
      R"("plan":"{}","approved":{},"values":[{}],"sources":[{}]}})"
      "\n",
      fmt::gmtime(std::time(nullptr)), release.request, release.client.name, release.receiver.name,
      release.receiver.key, release.plan, release.is_approved, fmt::join(values, ","),
      fmt::join(sources, ","));
}

}  // namespace

Ledger::Ledger(const fs::path& folder)
    : runs_path_(folder / "runs"), log_path_(folder / "releases.jsonl") {
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST)
    refuse(
        "cannot make the store {}: {}; set `store` in the worker's file to a place that it may "
        "write",
        folder.string(), last_error());
  lock_ = Descriptor(folder, O_RDONLY | O_DIRECTORY);
  if (lock_.number() < 0) refuse("cannot open the store {}: {}", folder.string(), last_error());
  require(flock(lock_.number(), LOCK_EX | LOCK_NB) == 0,
          "another worker uses the store {}; stop it, or give each its own", folder.string());
  require_writable(log_path_);
  spent_ = read_runs(runs_path_);
}

std::shared_ptr<void> Ledger::reserve(const std::string& plan, std::int64_t allowed) {
  const std::lock_guard lock(mutex_);
  const std::int64_t spent = spent_.contains(plan) ? spent_.at(plan) : 0;
  require(spent + reserved_[plan] < allowed,
          "the plan {} was approved for {} run(s), and none is left; ask for more", plan, allowed);
  reserved_[plan] += 1;
  return {this, [this, plan](void* /*ledger*/) {
            const std::lock_guard unlock(mutex_);
            reserved_[plan] -= 1;
          }};
}

void Ledger::spend(const std::string& plan) {
  const std::lock_guard lock(mutex_);
  spent_[plan] += 1;
  if (runs_path_.empty()) return;
  std::string text = fmt::format("{}\n", runs_heading);
  for (const auto& [hash, runs] : spent_) text += fmt::format("{} {}\n", hash, runs);
  write_file(runs_path_, text, Secrecy::owner_only);
}

// The file is opened for each line, so that it can be rotated at any time.
void Ledger::record(const Release& release) {
  if (log_path_.empty()) return;
  const std::string line = line_of(release);
  std::unique_lock lock(mutex_);
  const Descriptor log(log_path_, O_WRONLY | O_APPEND | O_CREAT, 0600);
  const off_t end = lseek(log.number(), 0, SEEK_END);
  errno = end < 0 ? errno : ENOSPC;  // which is what a short write means
  if (end < 0 || write(log.number(), line.data(), line.size()) != std::ssize(line)) {
    const std::string cause = last_error();
    const bool is_clean = end < 0 || ftruncate(log.number(), end) == 0;
    fail(Failure::other, "cannot write {}: {}{}", log_path_.string(), cause,
         is_clean ? "" : "; its last line is cut short");
  }
  lock.unlock();
  if (fdatasync(log.number()) != 0)
    fail(Failure::other, "cannot write {}: {}", log_path_.string(), last_error());
}

}  // namespace tercet::worker
