#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "base/descriptor.h"

namespace tercet::provider {

/// What a store of material needs of the file system.
class StoreFile {
 public:
  /// Locks an existing file for as long as this object lives. Refuses one that is locked already.
  static StoreFile open(const std::filesystem::path& path);

  /// `size` bytes of zeros that only their owner can read, and that vanish unless `publish` is
  /// called. Refuses a path that exists, and a disk without room.
  static StoreFile create(const std::filesystem::path& path, std::int64_t size);

  StoreFile(StoreFile&& other) noexcept;
  StoreFile& operator=(StoreFile&&) = delete;
  ~StoreFile();

  std::string name() const { return path_.string(); }
  std::int64_t size() const;

  void read(std::int64_t offset, std::span<std::byte> bytes) const;
  void write(std::int64_t offset, std::span<const std::byte> bytes);
  /// Returns when all that was written is on the disk.
  void sync();
  /// Turns a range into zeros that take no space, where the file system can.
  void release(std::int64_t offset, std::int64_t size) noexcept;

  /// Gives a created file its name, never in place of another file.
  void publish();

 private:
  explicit StoreFile(std::filesystem::path path) : path_(std::move(path)) {}

  [[noreturn]] void fail_to(const char* action) const;

  std::filesystem::path path_;
  std::string temporary_;  // only where the file system has no files without a name
  Descriptor descriptor_;
};

}  // namespace tercet::provider
