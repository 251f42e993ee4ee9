#include "base/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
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

/// Large blocks are runs of huge pages, which are split and merged again. Only so many stay idle,
/// so that memory follows the live tensors. Small blocks are cut from one page at a time, and kept.
class Pool {
 public:
  static std::size_t block_size(std::size_t size) {
    return round_up(size, size > largest_small ? huge_page : std::bit_floor(size) / 4);
  }

  std::byte* take(std::size_t size) {
    const std::lock_guard lock(mutex_);
    return size > largest_small ? take_large(size) : take_small(size);
  }

  void give_back(std::byte* block, std::size_t size) {
    const std::lock_guard lock(mutex_);
    if (size <= largest_small) return small_[size].push_back(block);
    idle_bytes_ += size;
    auto run = idle_.emplace(block, size).first;
    if (run != idle_.begin() && end_of(*std::prev(run)) == block) --run;
    for (auto next = std::next(run); next != idle_.end() && next->first == end_of(*run);) {
      run->second += next->second;
      next = idle_.erase(next);
    }
    if (keepers_ == 0) release_idle();
  }

  void add_keepers(int count) {
    const std::lock_guard lock(mutex_);
    keepers_ += count;
    if (keepers_ == 0) release_idle();
  }

 private:
  using Runs = std::map<std::byte*, std::size_t>;
  using Run = Runs::value_type;

  static std::byte* end_of(const Run& run) { return run.first + run.second; }

  /// Takes `size` bytes off the end of an idle run.
  std::byte* cut(Runs::iterator run, std::size_t size) {
    idle_bytes_ -= size;
    run->second -= size;
    std::byte* block = end_of(*run);
    if (run->second == 0) idle_.erase(run);
    return block;
  }

  void release_idle() {
    while (idle_bytes_ > most_idle_large) {
      const auto shortest = std::ranges::min_element(idle_, {}, &Run::second);
      const std::size_t excess = std::min(shortest->second, idle_bytes_ - most_idle_large);
      munmap(cut(shortest, excess), excess);
    }
  }

  std::byte* take_small(std::size_t size) {
    if (std::vector<std::byte*>& idle = small_[size]; !idle.empty()) {
      std::byte* block = idle.back();
      idle.pop_back();
      return block;
    }
    if (uncut_.size() < size) uncut_ = {take_large(huge_page), huge_page};
    std::byte* block = uncut_.data();
    uncut_ = uncut_.subspan(size);
    return block;
  }

  std::byte* take_large(std::size_t size) {
    auto best = idle_.end();
    for (auto run = idle_.begin(); run != idle_.end(); ++run) {
      if (run->second >= size && (best == idle_.end() || run->second < best->second)) best = run;
    }
    if (best != idle_.end()) return cut(best, size);
    release_idle();
    return map_huge_pages(size);
  }

  std::mutex mutex_;
  std::span<std::byte> uncut_;
  std::unordered_map<std::size_t, std::vector<std::byte*>> small_;
  Runs idle_;
  std::size_t idle_bytes_ = 0;
  int keepers_ = 0;
};

Pool& pool() {
  static Pool& instance = *new Pool;  // never destroyed, since buffers may outlive main
  return instance;
}

}  // namespace

KeepFreedBuffers::KeepFreedBuffers() { pool().add_keepers(1); }

KeepFreedBuffers::~KeepFreedBuffers() { pool().add_keepers(-1); }

Buffer::Buffer(std::size_t size) : size_(size) {
  if (size < smallest_pooled) {
    data_.reset(static_cast<std::byte*>(operator new (size, std::align_val_t{alignment})),
                [](std::byte* block) { operator delete (block, std::align_val_t{alignment}); });
    return;
  }
  const std::size_t whole = Pool::block_size(size);
  data_.reset(pool().take(whole), [whole](std::byte* block) { pool().give_back(block, whole); });
}

Buffer Buffer::copy_of(std::span<const std::byte> bytes) {
  Buffer buffer(bytes.size());
  std::ranges::copy(bytes, buffer.data());
  return buffer;
}

Buffer Buffer::sizes_only(std::size_t size) {
  Buffer buffer;
  buffer.size_ = size;
  return buffer;
}

bool Buffer::is_unshared() const {
  if (data_.use_count() != 1) return false;
  // Writes must follow the reads of whoever let go of it. Letting go of a copy orders them as a
  // fence would, and TSan can see that.
  std::shared_ptr(data_).reset();
  return true;
}

Buffer Buffer::slice(std::size_t offset, std::size_t size) const {
  ensure(offset <= size_ && size <= size_ - offset, "a slice leaves its buffer");
  Buffer part;
  part.data_ = {data_, data() + offset};
  part.size_ = size;
  return part;
}

}  // namespace tercet
