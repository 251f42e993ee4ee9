#include "base/files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <new>
#include <utility>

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

std::string read_whole(const fs::path& path, std::string_view what, std::size_t most,
                       Secrecy secrecy) {
  const std::string heading = fmt::format("cannot read the {} {}", what, path.string());
  const auto require_size = [&](std::size_t size) {
    require(size <= most, "{}: it has more than {} MiB; check that it is the right file", heading,
            most >> 20);
  };
  const Descriptor file(path, O_RDONLY);
  struct stat status {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0)
    refuse("{}: {}", heading, last_error());
  require(!S_ISCHR(status.st_mode), "{}: it is a device", heading);
  require(secrecy == Secrecy::ordinary || S_ISDIR(status.st_mode) ||
              (status.st_mode & (S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH)) == 0,
          "the {0} {1} is open to other users of this machine; run `chmod 600 {1}`, and replace it "
          "if others have had access",
          what, path.string());
  require_size(status.st_size);
  try {
    std::string contents;
    if (S_ISREG(status.st_mode)) contents.reserve(status.st_size);
    for (std::array<char, 65536> block{};;) {
      const ssize_t size = read(file.number(), block.data(), block.size());
      if (size == 0) return contents;
      if (size < 0 && errno != EINTR) refuse("{}: {}", heading, last_error());
      if (size > 0) contents.append(block.data(), size);
      require_size(contents.size());
    }
  } catch (const std::bad_alloc&) {
    refuse("{}: it does not fit in memory; check that it is the right file", heading);
  }
}

[[noreturn]] void fail_to_write(const fs::path& path, int cause) {
  fail(Failure::other, "cannot write {}: {}", path.string(),
       std::generic_category().message(cause));
}

/// The first temporary name beside `path` that `create` can take. It returns an `errno`, or 0.
template <class Create>
fs::path create_temporary(const fs::path& path, const Create& create) {
  for (int attempt = 0;; ++attempt) {
    fs::path temporary = folder_of(path) / fmt::format(".tercet-{}-{}", getpid(), attempt);
    const int cause = create(temporary);
    if (cause == 0) return temporary;
    if (cause != EEXIST) fail_to_write(path, cause);
  }
}

std::string path_in_proc(const Descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.number());
}

/// Returns an `errno`, or 0. It never replaces a file.
int give_name(const Descriptor& unnamed, const fs::path& path) {
  const std::string source = path_in_proc(unnamed);
  return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0 ? 0
                                                                                          : errno;
}

}  // namespace

std::string read_file(const fs::path& path, std::string_view what, std::size_t most) {
  return read_whole(path, what, most, Secrecy::ordinary);
}

std::string read_private_file(const fs::path& path, std::string_view what, std::size_t most) {
  return read_whole(path, what, most, Secrecy::owner_only);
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
    const std::string cause = last_error();
    refuse("cannot write {}: {}", path.string(), cause);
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
  Descriptor file(folder_of(path_), O_WRONLY | O_TMPFILE, mode);
  // Many pending files must leave descriptors for other work, so later ones get names.
  rlimit descriptors{};
  if (file.number() < 0 || access(path_in_proc(file).c_str(), F_OK) != 0 ||
      getrlimit(RLIMIT_NOFILE, &descriptors) != 0 ||
      std::cmp_greater(file.number(), descriptors.rlim_cur / 2)) {
    temporary_ = create_temporary(path_, [&](const fs::path& name) {
      file = Descriptor(name, O_WRONLY | O_CREAT | O_EXCL, mode);
      return file.number() < 0 ? errno : 0;
    });
  }
  if (!write_all(file.number(), contents)) {
    const int cause = errno;
    if (!temporary_.empty()) unlink(temporary_.c_str());
    fail_to_write(path_, cause);
  }
  if (temporary_.empty()) unnamed_ = std::move(file);
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : path_(std::move(other.path_)),
      unnamed_(std::move(other.unnamed_)),
      temporary_(std::exchange(other.temporary_, {})),
      if_present_(other.if_present_) {}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::commit() {
  const bool replaces = if_present_ == IfPresent::replace;
  int cause = 0;
  if (unnamed_.number() >= 0) {
    cause = give_name(unnamed_, path_);
    if (cause == EEXIST && replaces) {
      temporary_ =
          create_temporary(path_, [&](const fs::path& name) { return give_name(unnamed_, name); });
    }
    unnamed_ = Descriptor();
  }
  if (!temporary_.empty()) {
    const unsigned flags = replaces ? 0 : RENAME_NOREPLACE;
    cause =
        renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, path_.c_str(), flags) == 0 ? 0 : errno;
    if (cause == 0) temporary_.clear();
    // NFS has no RENAME_NOREPLACE, but a hard link does not replace either.
    if (cause == EINVAL) cause = link(temporary_.c_str(), path_.c_str()) == 0 ? 0 : errno;
  }
  if (cause == EEXIST) refuse_to_replace(path_);
  if (cause != 0) fail_to_write(path_, cause);
  sync_folder_of(path_);
}

void write_file(const fs::path& path, std::string_view contents, Secrecy secrecy,
                IfPresent if_present) {
  PendingFile(path, contents, secrecy, if_present).commit();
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
