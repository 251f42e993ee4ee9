#include "protocols/fss/point_function.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "protocols/fss/levels.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

using crypto::Block;
using Wide = __uint128_t;

Ring blocks() { return Ring::bits(128); }

Block* data_of(const RingTensor& x) { return reinterpret_cast<Block*>(x.data()); }

/// t(s), the bit that says whether a correction applies.
Block control(Block seed) { return Block{} - (__builtin_shufflevector(seed, seed, 0, 0) & 1); }

/// Fills `turns` with the half of each number that holds `bit`, unless it has that already.
void load_turns(Block* turns, const RingTensor& numbers, int bit, int top) {
  if (bit != top && bit != 63) return;
  const Block* number = data_of(numbers);
  for (std::int64_t i = 0; i < numbers.size(); ++i)
    turns[i] = Block{number[i][bit / 64], number[i][bit / 64]};
}

/// The roots, with the control bits 0 for the first holder and 1 for the second.
void start(Block* seeds, const RingTensor& roots, bool is_first) {
  const Block* root = data_of(roots);
  for (std::int64_t i = 0; i < roots.size(); ++i)
    seeds[i] = (root[i] & ~Block{1, 0}) | Block{is_first ? 0UL : 1UL, 0};
}

}  // namespace

PointFunctions::PointFunctions(Kind kind, int bits, const RingTensor& hash_key)
    : kind_(kind), bits_(bits), leaf_bits_(kind == Kind::unit ? 0 : std::min(bits, 7)) {
  if (!hash_key.is_blank())
    hash_ = std::make_unique<crypto::FixedKeyHash>(hash_key.buffer().span().first<16>());
}

RingTensor PointFunctions::corrections(const RingTensor& points, const RingTensor& first_roots,
                                       const RingTensor& second_roots) {
  const std::int64_t count = points.size();
  RingTensor result =
      RingTensor::blank_unless(!points.is_blank(), blocks(), {bits_ - leaf_bits_ + 1, count});
  if (points.is_blank()) return result;
  const RingTensor wide = convert(points, blocks()), scratch(blocks(), {5, count});
  const Block* point = data_of(wide);
  Block* seeds = data_of(scratch);  // the first holder's, then the second's
  Block* hashes = seeds + 2 * count;
  Block* turns = hashes + 2 * count;
  start(seeds, first_roots, true);
  start(seeds + count, second_roots, false);

  Block* correction = data_of(result);
  for (int bit = bits_ - 1; bit >= leaf_bits_; --bit, correction += count) {
    (*hash_)(seeds, hashes, 2 * count);
    load_turns(turns, wide, bit, bits_ - 1);
    make_level(seeds, hashes, turns, bit % 64, correction, count);
  }
  (*hash_)(seeds, hashes, 2 * count);
  for (std::int64_t i = 0; i < count; ++i) {
    const auto first = std::bit_cast<Wide>(hashes[i]),
               second = std::bit_cast<Wide>(hashes[count + i]);
    const Wide unit = Wide{1} << (point[i][0] & ((1U << leaf_bits_) - 1));
    const Wide sign = 1 - Wide{2} * (seeds[count + i][0] & 1);
    correction[i] = std::bit_cast<Block>(
        kind_ == Kind::unit ? sign * (1 - first + second)
                            : first ^ second ^ (kind_ == Kind::less ? unit - 1 : unit));
  }
  return result;
}

RingTensor PointFunctions::evaluate(const RingTensor& x, const RingTensor& roots,
                                    const RingTensor& corrections, bool is_first) {
  const std::int64_t count = x.size();
  RingTensor result = RingTensor::blank_unless(!x.is_blank(), Ring::bits(64), {count});
  if (x.is_blank()) return result;
  const RingTensor wide = convert(x, blocks()), scratch = RingTensor::zeros(blocks(), {4, count});
  const Block* place = data_of(wide);
  Block* seeds = data_of(scratch);
  Block* hashes = seeds + count;
  // The control bits change by 1 in all where the point turns right and x turns left.
  Block* passed = hashes + count;
  Block* turns = passed + count;
  start(seeds, roots, is_first);

  const Block* correction = data_of(corrections);
  for (int bit = bits_ - 1; bit >= leaf_bits_; --bit, correction += count) {
    (*hash_)(seeds, hashes, count);
    load_turns(turns, wide, bit, bits_ - 1);
    follow_level(seeds, hashes, turns, bit % 64, correction, passed, count);
  }
  (*hash_)(seeds, hashes, count);
  std::uint64_t* bits = result.words<std::uint64_t>().data();
  for (std::int64_t i = 0; i < count; ++i) {
    const auto leaf = std::bit_cast<Wide>(hashes[i] ^ (control(seeds[i]) & correction[i]));
    const auto own = static_cast<std::uint64_t>(leaf >> (place[i][0] & ((1U << leaf_bits_) - 1)));
    bits[i] = (kind_ == Kind::less ? own ^ passed[i][0] : own) & 1;
  }
  return result;
}

RingTensor PointFunctions::look_up(const RingTensor& x, const RingTensor& table,
                                   const RingTensor& roots, const RingTensor& corrections,
                                   bool is_first) {
  const std::int64_t count = x.size(), size = table.size();
  RingTensor result = RingTensor::blank_unless(!x.is_blank(), blocks(), {count});
  if (x.is_blank()) return result;
  const RingTensor wide = convert(x, blocks()), scratch(blocks(), {2, size, count});
  const Wide* entries = table.words<Wide>().data();
  Block* seeds = data_of(scratch);  // [node, point]
  Block* hashes = seeds + size * count;
  start(seeds, roots, is_first);

  const Block* correction = data_of(corrections);
  for (std::int64_t nodes = 1; nodes < size; nodes *= 2, correction += count) {
    (*hash_)(seeds, hashes, nodes * count);
    for (std::int64_t node = nodes - 1; node >= 0; --node) {  // backward, so that it works in place
      for (std::int64_t i = 0; i < count; ++i) {
        const Block seed = seeds[node * count + i];
        const Block left = hashes[node * count + i] ^ (control(seed) & correction[i]);
        seeds[2 * node * count + i] = left;
        seeds[(2 * node + 1) * count + i] = left ^ seed;
      }
    }
  }
  (*hash_)(seeds, hashes, size * count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::uint64_t index = data_of(wide)[i][0];
    Wide sum = 0;
    for (std::int64_t node = 0; node < size; ++node) {
      const Wide unit = std::bit_cast<Wide>(hashes[node * count + i]) +
                        std::bit_cast<Wide>(control(seeds[node * count + i]) & correction[i]);
      sum += unit * entries[(index - node) & (size - 1)];
    }
    result.words<Wide>()[i] = is_first ? sum : -sum;
  }
  return result;
}

}  // namespace tercet::protocols
