#include "ring/permutations.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "base/require.h"
#include "base/threads.h"

namespace tercet::ring {
namespace {

/// So many rows are fetched from memory at once.
constexpr std::int64_t ahead = 48;

/// `Size` is the bytes of a row if they are known when compiling, and otherwise 0.
template <bool Takes, std::size_t Size>
void move_rows(std::byte* target, const std::byte* source, std::span<const std::uint32_t> positions,
               std::size_t row_bytes) {
  parallel_ranges(std::ssize(positions), row_bytes, [=](std::int64_t first, std::int64_t count) {
    const std::size_t size = Size != 0 ? Size : row_bytes;
    for (std::int64_t i = first; i < first + count; ++i) {
      if (i + ahead < first + count)
        __builtin_prefetch((Takes ? source : target) + positions[i + ahead] * size);
      const std::size_t own = i * size, other = positions[i] * size;
      std::memcpy(target + (Takes ? own : other), source + (Takes ? other : own), size);
    }
  });
}

template <bool Takes>
RingTensor moved_rows(const RingTensor& x, const RingTensor& permutation) {
  ensure(x.shape().at(0) == permutation.size(), "a permutation does not fit its tensor");
  RingTensor y =
      RingTensor::blank_unless(!x.is_blank() && !permutation.is_blank(), x.ring(), x.shape());
  if (y.is_blank() || y.size() == 0) return y;
  const std::size_t size = x.buffer().size() / permutation.size();
  const auto move = size == 4    ? move_rows<Takes, 4>
                    : size == 8  ? move_rows<Takes, 8>
                    : size == 16 ? move_rows<Takes, 16>
                                 : move_rows<Takes, 0>;
  move(y.data(), x.data(), permutation.words<std::uint32_t>(), size);
  return y;
}

}  // namespace

Ring ring_of_positions(std::int64_t count) {
  const auto last = static_cast<std::uint64_t>(std::max<std::int64_t>(count - 1, 1));
  return Ring::bits(static_cast<int>(std::bit_width(last)));
}

bool is_permutation(const RingTensor& positions) {
  std::vector<bool> is_taken(positions.is_blank() ? 0 : positions.size());
  for (const std::uint32_t position : positions.words<std::uint32_t>()) {
    if (position >= is_taken.size() || is_taken[position]) return false;
    is_taken[position] = true;
  }
  return true;
}

RingTensor take_rows(const RingTensor& x, const RingTensor& permutation) {
  return moved_rows<true>(x, permutation);
}

RingTensor put_rows(const RingTensor& x, const RingTensor& permutation) {
  return moved_rows<false>(x, permutation);
}

}  // namespace tercet::ring
