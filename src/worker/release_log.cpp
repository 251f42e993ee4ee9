#include "worker/release_log.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cerrno>
#include <ctime>
#include <fstream>

#include "base/descriptor.h"
#include "base/dtype.h"
#include "base/files.h"
#include "base/require.h"
#include "base/shapes.h"

// docs/operating.md describes the file.

namespace tercet::worker {
namespace {

constexpr std::size_t sha256_size = 64;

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
      R"("plan":"{}","approved":{},"values":[{}],"sources":[{}]{}}})"
      "\n",
      fmt::gmtime(std::time(nullptr)), release.request, release.client.name, release.receiver.name,
      release.receiver.key, release.plan, release.is_approved, fmt::join(values, ","),
      fmt::join(sources, ","),
      release.version > 0 ? fmt::format(R"(,"model_version":{})", release.version) : "");
}

}  // namespace

// The file is opened for each line, so that it can be rotated at any time.
void ReleaseLog::record(const Release& release) {
  if (path_.empty()) return;
  const auto give_up = [&](const std::string& cause) {
    fail(Failure::other, "cannot write {}: {}", path_.string(), cause);
  };
  const std::string line = line_of(release);
  std::unique_lock lock(mutex_);
  const Descriptor log(path_, O_WRONLY | O_APPEND | O_CREAT, 0600);
  if (log.number() < 0) give_up(last_error());
  const off_t end = lseek(log.number(), 0, SEEK_END);
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(log.number(), rest.data(), rest.size());
    if (written < 0) {
      const std::string cause = last_error();
      const bool is_clean = rest.size() == line.size() || ftruncate(log.number(), end) == 0;
      give_up(is_clean ? cause : cause + "; its last line is cut short");
    }
    rest.remove_prefix(written);
  }
  lock.unlock();
  if (fdatasync(log.number()) != 0) give_up(last_error());
}

void ReleaseLog::require_writable() const {
  if (Descriptor(path_, O_WRONLY | O_APPEND | O_NONBLOCK).number() < 0 && errno != ENOENT) {
    const std::string cause = last_error();
    refuse("cannot write {}: {}", path_.string(), cause);
  }
  const PendingFile trial(path_, "\n", Secrecy::owner_only);  // which is never committed
}

std::map<std::string, std::int64_t> ReleaseLog::approved_runs() const {
  std::map<std::string, std::int64_t> runs;
  std::ifstream file(path_);
  for (std::string line; getline(file, line);) {
    const std::size_t end = line.find(R"(","approved":true)");
    if (end != std::string::npos && end >= sha256_size)
      runs[line.substr(end - sha256_size, sha256_size)] += 1;
  }
  return runs;
}

}  // namespace tercet::worker
