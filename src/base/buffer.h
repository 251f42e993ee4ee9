#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace tercet {

/// Uninitialised memory, aligned for any vector. Copies and slices share it.
///
/// Fresh pages cost more than the arithmetic done on them, so freed buffers are reused and new ones
/// lie on huge pages where the system has them.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size);
  static Buffer copy_of(std::span<const std::byte> bytes);

  /// A size with no memory behind it, for counting what would be sent.
  static Buffer sizes_only(std::size_t size);

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  std::span<std::byte> span() const { return {data(), size_}; }

  /// True if no copy or slice of it is left, in any thread.
  bool is_unshared() const;
  Buffer slice(std::size_t offset, std::size_t size) const;

 private:
  std::shared_ptr<std::byte> data_;
  std::size_t size_ = 0;
};

/// While one lives, freed buffers go back to the system only when none fits a new one. That does
/// not raise the peak of the process's memory.
class KeepFreedBuffers {
 public:
  KeepFreedBuffers();
  KeepFreedBuffers(const KeepFreedBuffers&) = delete;
  KeepFreedBuffers& operator=(const KeepFreedBuffers&) = delete;
  ~KeepFreedBuffers();
};

}  // namespace tercet
