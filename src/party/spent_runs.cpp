#include "party/spent_runs.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/require.h"
#include "crypto/sha256.h"

// A record is named by the SHA-256 of the dealing, a space and the holder. It has three lines:
// `tercet spent runs 1`, the number of spent runs, and the SHA-256 of those two lines with their
// newlines.

namespace tercet::party {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view heading = "tercet spent runs 1\n";
constexpr std::string_view mend = "set XDG_STATE_HOME to a lasting folder that this user may write";

fs::path state_folder() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state == '/') return state;
  const char* home = std::getenv("HOME");
  require(home != nullptr && *home == '/', "there is no HOME for the record of spent runs; {}",
          mend);
  return fs::path(home) / ".local/state";
}

void make_folder(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::exists(folder.parent_path(), ignored)) make_folder(folder.parent_path());
  if (mkdir(folder.c_str(), 0700) == 0) return sync_folder_of(folder);
  const std::string cause = last_error();
  require(fs::is_directory(folder, ignored), "cannot make {} for the record of spent runs: {}; {}",
          folder.string(), cause, mend);
}

std::string text_of(std::int64_t count) {
  const std::string text = fmt::format("{}{}\n", heading, count);
  return text + crypto::sha256_hex(text) + '\n';
}

}  // namespace

SpentRuns::SpentRuns(const std::string& dealing, const std::string& holder)
    : path_(state_folder() / "tercet/spent-runs" / crypto::sha256_hex(dealing + ' ' + holder)) {
  make_folder(folder_of(path_));
  try {
    require_writable(path_);
  } catch (const Error& error) {
    refuse("the record of spent runs cannot be kept: {}; {}", error.what(), mend);
  }
}

std::int64_t SpentRuns::count() const {
  std::error_code ignored;
  if (fs::status(path_, ignored).type() == fs::file_type::not_found) return 0;
  const std::string text = read_file(path_, "record of spent runs", 1 << 20);
  std::int64_t count = -1;
  std::from_chars(text.data() + std::min(heading.size(), text.size()), text.data() + text.size(),
                  count);
  require(count >= 0 && text == text_of(count),
          "the record of spent runs {} is damaged, or of a newer Tercet; delete it if the material "
          "is no old copy, or run `tercet preprocess` again",
          path_.string());
  return count;
}

void SpentRuns::spend(std::int64_t run) const {
  // Two copies of a store each have a lock of their own, so they take turns here.
  const Descriptor lock(folder_of(path_) / "lock", O_RDWR | O_CREAT, 0600);
  while (lock.number() < 0 || flock(lock.number(), LOCK_EX) != 0) {
    if (lock.number() >= 0 && errno == EINTR) continue;
    const std::string cause = last_error();
    refuse("cannot lock the record of spent runs {}: {}; {}", path_.string(), cause, mend);
  }
  require(count() <= run,
          "another process has just spent run {} from a copy of this material; use only one copy",
          run + 1);
  write_file(path_, text_of(run + 1), Secrecy::owner_only);
}

}  // namespace tercet::party
