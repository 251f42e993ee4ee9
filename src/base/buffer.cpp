#include "base/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <deque>
#include <mutex>
#include <new>
#include <unordered_map>
#include <vector>

#include "base/require.h"

namespace tercet {
namespace {

constexpr std::size_t alignment = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t largest_small = std::size_t{1} << 20;
constexpr std::size_t most_idle_large = std::size_t{64} << 20;

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t smallest_pooled = SIZE_MAX;  // so that the sanitizer sees every buffer
#else
constexpr std::size_t smallest_pooled = 4096;
#endif

std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

std::byte* map_huge_pages(std::size_t size) {
  void* start =
      mmap(nullptr, size + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  const std::size_t lead = round_up(address, huge_page) - address;
  std::byte* aligned = static_cast<std::byte*>(start) + lead;
  if (lead > 0) munmap(start, lead);
  munmap(aligned + size, huge_page - lead);
  madvise(aligned, size, MADV_HUGEPAGE);
  madvise(aligned, size, MADV_DONTDUMP);  // shares and masks stay out of core dumps
  return aligned;
}

/// Small blocks are cut from huge pages and kept for good. Large ones are mapped singly, and only
/// the most recently freed are kept, so that memory follows the live tensors.
class Pool {
 public:
  static std::size_t block_size(std::size_t size) {
    return round_up(size, size > largest_small ? huge_page : std::bit_floor(size) / 4);
  }

  std::byte* take(std::size_t size) {
    const std::lock_guard lock(mutex_);
    return size > largest_small ? take_large(size) : take_small(size);
  }

  void give_back(std::span<std::byte> block) {
    const std::lock_guard lock(mutex_);
    if (block.size() <= largest_small) return small_[block.size()].push_back(block.data());
    large_.push_back(block);
    for (idle_large_ += block.size(); idle_large_ > most_idle_large; large_.pop_front()) {
      munmap(large_.front().data(), large_.front().size());
      idle_large_ -= large_.front().size();
    }
  }

 private:
  std::byte* take_small(std::size_t size) {
    if (std::vector<std::byte*>& idle = small_[size]; !idle.empty()) {
      std::byte* block = idle.back();
      idle.pop_back();
      return block;
    }
    if (uncut_.size() < size) uncut_ = {map_huge_pages(4 * huge_page), 4 * huge_page};
    std::byte* block = uncut_.data();
    uncut_ = uncut_.subspan(size);
    return block;
  }

  std::byte* take_large(std::size_t size) {
    const auto found = std::find_if(large_.rbegin(), large_.rend(),
                                    [&](std::span<std::byte> idle) { return idle.size() == size; });
    if (found == large_.rend()) return map_huge_pages(size);
    std::byte* block = found->data();
    large_.erase(std::next(found).base());
    idle_large_ -= size;
    return block;
  }

  std::mutex mutex_;
  std::span<std::byte> uncut_;
  std::unordered_map<std::size_t, std::vector<std::byte*>> small_;
  std::deque<std::span<std::byte>> large_;
  std::size_t idle_large_ = 0;
};

Pool& pool() {
  static Pool& instance = *new Pool;  // never destroyed, since buffers may outlive main
  return instance;
}

}  // namespace

Buffer::Buffer(std::size_t size) : size_(size) {
  if (size < smallest_pooled) {
    data_.reset(static_cast<std::byte*>(operator new (size, std::align_val_t{alignment})),
                [](std::byte* block) { operator delete (block, std::align_val_t{alignment}); });
    return;
  }
  const std::size_t whole = Pool::block_size(size);
  data_.reset(pool().take(whole), [whole](std::byte* block) { pool().give_back({block, whole}); });
}

Buffer Buffer::copy_of(std::span<const std::byte> bytes) {
  Buffer buffer(bytes.size());
  std::ranges::copy(bytes, buffer.data());
  return buffer;
}

Buffer Buffer::hollow(std::size_t size) {
  Buffer buffer;
  buffer.size_ = size;
  return buffer;
}

Buffer Buffer::slice(std::size_t offset, std::size_t size) const {
  ensure(offset <= size_ && size <= size_ - offset, "a slice leaves its buffer");
  Buffer part;
  part.data_ = {data_, data() + offset};
  part.size_ = size;
  return part;
}

}  // namespace tercet
