#include "provider/material/locked_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/files.h"
#include "base/require.h"

namespace tercet::provider {
namespace {

namespace fs = std::filesystem;

void require_room(const fs::path& path, std::int64_t size) {
  std::error_code unknown;
  const std::uintmax_t available = fs::space(folder_of(path), unknown).available;
  constexpr std::int64_t megabyte = 1'000'000;
  require(unknown || available >= static_cast<std::uintmax_t>(size),
          "{} would take {} MB, and its disk has {} MB free; deal fewer runs or a smaller batch, "
          "or choose another disk",
          path.string(), (size + megabyte - 1) / megabyte, available / megabyte);
}

}  // namespace

StoreFile StoreFile::open(const fs::path& path) {
  StoreFile file(path);
  file.descriptor_ = Descriptor(path, O_RDWR);
  if (file.descriptor_.number() < 0) {
    const std::string cause = last_error();
    refuse("cannot open the material {} for reading and writing: {}", file.name(), cause);
  }
  std::error_code ignored;
  require(fs::is_regular_file(path, ignored), "the material {} is not a regular file", file.name());
  if (flock(file.descriptor_.number(), LOCK_EX | LOCK_NB) != 0) {
    const bool is_in_use = errno == EWOULDBLOCK;
    const std::string cause = last_error();
    require(is_in_use, "cannot lock the material {}: {}", file.name(), cause);
    refuse("the material {} is in use by another run; wait until that has ended", file.name());
  }
  return file;
}

StoreFile StoreFile::create(const fs::path& path, std::int64_t size) {
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(path, ignored))) refuse_to_replace(path);
  require_writable(path);
  require_room(path, size);

  StoreFile file(path);
  if (fs::exists("/proc/self/fd", ignored)) {
    file.descriptor_ = Descriptor(folder_of(path), O_TMPFILE | O_RDWR, 0600);
  }
  if (file.descriptor_.number() < 0) {
    std::string temporary = (folder_of(path) / ".tercet-XXXXXX").string();
    file.descriptor_ = Descriptor(mkostemp(temporary.data(), O_CLOEXEC));
    if (file.descriptor_.number() < 0) file.fail_to("create");
    file.temporary_ = temporary;
  }
  // Reserving the space keeps another writer from taking it halfway.
  if (fallocate(file.descriptor_.number(), 0, 0, size) != 0 &&
      (errno != EOPNOTSUPP || ftruncate(file.descriptor_.number(), size) != 0)) {
    const std::string cause = last_error();
    refuse("cannot reserve {} bytes for {}: {}", size, file.name(), cause);
  }
  return file;
}

StoreFile::StoreFile(StoreFile&& other) noexcept
    : path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      descriptor_(std::move(other.descriptor_)) {}

StoreFile::~StoreFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

std::int64_t StoreFile::size() const {
  struct stat status {};
  if (fstat(descriptor_.number(), &status) != 0) fail_to("read");
  return status.st_size;
}

void StoreFile::read(std::int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = pread(descriptor_.number(), bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail_to("read");
    if (done == 0) fail(Failure::other, "the material {} was cut short while in use", name());
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void StoreFile::write(std::int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t done = pwrite(descriptor_.number(), bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail_to("write");
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void StoreFile::sync() {
  if (fsync(descriptor_.number()) != 0) fail_to("write");
}

void StoreFile::release(std::int64_t offset, std::int64_t size) noexcept {
  if (size > 0)
    fallocate(descriptor_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
}

void StoreFile::publish() {
  const std::string source =
      temporary_.empty() ? fmt::format("/proc/self/fd/{}", descriptor_.number()) : temporary_;
  if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    if (errno == EEXIST) refuse_to_replace(path_);
    fail_to("create");
  }
  sync();
  sync_folder_of(path_);
}

void StoreFile::fail_to(const char* action) const {
  const std::string cause = last_error();
  fail(Failure::other, "cannot {} the material {}: {}", action, name(), cause);
}

}  // namespace tercet::provider
