#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "base/descriptor.h"
#include "base/require.h"

namespace tercet {
namespace {

namespace fs = std::filesystem;

bool holds_private_key(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  std::array<char, 1024> start{};
  const ssize_t size = read(file.number(), start.data(), start.size());
  return size > 0 &&
         std::string_view(start.data(), size).find("PRIVATE KEY-----") != std::string_view::npos;
}

bool write_all(int file, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = write(file, contents.data(), contents.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) contents.remove_prefix(written);
  }
  return fsync(file) == 0;
}

}  // namespace

std::string read_file(const fs::path& path, std::string_view what, std::size_t most) {
  const auto require_size = [&](std::size_t size) {
    require(size <= most,
            "cannot read the {} {}: it has more than {} MiB; check that it is the right file", what,
            path.string(), most >> 20);
  };
  const Descriptor file(path, O_RDONLY);
  std::string contents;
  ssize_t size = file.number() < 0 ? -1 : 1;
  struct stat status {};
  if (size > 0 && fstat(file.number(), &status) == 0) {
    require(!S_ISCHR(status.st_mode), "cannot read the {} {}: it is a device", what, path.string());
    require_size(status.st_size);
    if (S_ISREG(status.st_mode)) contents.reserve(status.st_size);
  }
  std::array<char, 65536> block{};
  while (size > 0) {
    do size = read(file.number(), block.data(), block.size());
    while (size < 0 && errno == EINTR);
    if (size > 0) contents.append(block.data(), size);
    require_size(contents.size());
  }
  if (size < 0) refuse("cannot read the {} {}: {}", what, path.string(), last_error());
  return contents;
}

void require_writable(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored)) {
    require(fs::is_regular_file(path, ignored), "cannot write {}: it is not a regular file",
            path.string());
    require(!holds_private_key(path),
            "{} holds a private key and is never replaced; choose another name", path.string());
  }
  require(fs::is_directory(folder_of(path), ignored), "cannot write {}: there is no folder {}",
          path.string(), folder_of(path).string());
  if (access(folder_of(path).c_str(), W_OK | X_OK) != 0) {
    refuse("cannot write {}: {}", path.string(), last_error());
  }
}

PendingFile::PendingFile(fs::path path, std::string_view contents, Secrecy secrecy,
                         IfPresent if_present)
    : path_(std::move(path)), if_present_(if_present) {
  struct stat old {};
  const bool present = stat(path_.c_str(), &old) == 0;
  if (present && if_present == IfPresent::refuse) refuse_to_replace(path_);
  require_writable(path_);
  if (present) path_ = fs::canonical(path_);  // write through a link, not over it

  const mode_t mode = secrecy == Secrecy::owner_only ? 0600 : present ? old.st_mode & 0777 : 0666;
  for (int attempt = 0;; ++attempt) {
    const fs::path temporary = folder_of(path_) / fmt::format(".tercet-{}-{}", getpid(), attempt);
    const Descriptor file(temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (file.number() < 0 && errno == EEXIST) continue;
    if (file.number() < 0 || !write_all(file.number(), contents)) {
      const std::string cause = last_error();
      unlink(temporary.c_str());
      fail(Failure::other, "cannot write {}: {}", path_.string(), cause);
    }
    temporary_ = temporary;
    return;
  }
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      if_present_(other.if_present_) {}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::commit() {
  const unsigned flags = if_present_ == IfPresent::refuse ? RENAME_NOREPLACE : 0;
  int result = renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, path_.c_str(), flags);
  if (result == 0) temporary_.clear();
  // NFS has no RENAME_NOREPLACE, but a hard link does not replace either.
  if (result != 0 && errno == EINVAL) result = link(temporary_.c_str(), path_.c_str());
  if (result != 0 && errno == EEXIST) refuse_to_replace(path_);
  if (result != 0) fail(Failure::other, "cannot write {}: {}", path_.string(), last_error());
  sync_folder_of(path_);
}

void write_file(const fs::path& path, std::string_view contents, Secrecy secrecy,
                IfPresent if_present) {
  PendingFile(path, contents, secrecy, if_present).commit();
}

bool is_private(const fs::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) != 0 || (status.st_mode & (S_IROTH | S_IWOTH)) == 0;
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

void sync_folder_of(const fs::path& path) {
  fsync(Descriptor(folder_of(path), O_RDONLY | O_DIRECTORY).number());
}

void refuse_to_replace(const fs::path& path) {
  refuse("{} already exists and was left as it is; choose another name, or move it away",
         path.string());
}

}  // namespace tercet
