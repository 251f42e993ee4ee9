#include "ring/bit_planes.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/shapes.h"
#include "ring/arithmetic.h"
#include "ring/kernels.h"
#include "ring/packing.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ring/bit_planes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tercet::ring::HWY_NAMESPACE {
namespace {

// The compiler vectorises these loops for the instruction set at hand.
using Plane = Gates::Plane;
using In = Gates::In;
using Change = Gates::Change;

void both(Plane result, In x, In y, std::int64_t words) {
  for (std::int64_t i = 0; i < words; ++i) result[i] = x[i] & y[i];
}

void either(Plane result, In x, In y, std::int64_t words) {
  for (std::int64_t i = 0; i < words; ++i) result[i] = x[i] | y[i];
}

void differ(Plane result, In x, In y, std::int64_t words) {
  for (std::int64_t i = 0; i < words; ++i) result[i] = x[i] ^ y[i];
}

void differ_both(Plane result, In x, In y, In z, std::int64_t words) {
  for (std::int64_t i = 0; i < words; ++i) result[i] = x[i] ^ (y[i] & z[i]);
}

void choose(Plane result, In bit, In zero, In one, std::int64_t words) {
  for (std::int64_t i = 0; i < words; ++i) result[i] = zero[i] ^ (bit[i] & (zero[i] ^ one[i]));
}

/// Transposes each square of `height` x `height` bits in so many rows, by swapping ever smaller
/// blocks. The height is 32 or 64.
void transpose(Plane rows, int height, std::int64_t words) {
  std::uint64_t mask = height == 64 ? 0xffffffff : 0xffff0000ffff;
  for (int half = height / 2; half > 0; half /= 2, mask ^= mask << half) {
    for (int first = 0; first < height; first += 2 * half) {
      std::uint64_t* HWY_RESTRICT upper = rows + first * words;
      std::uint64_t* HWY_RESTRICT lower = upper + half * words;
      for (std::int64_t i = 0; i < half * words; ++i) {
        const std::uint64_t change = ((upper[i] >> half) ^ lower[i]) & mask;
        upper[i] ^= change << half;
        lower[i] ^= change;
      }
    }
  }
}

/// The 32 planes of 32-bit elements, two of which share each word while they are transposed.
void slice_halves(Plane HWY_RESTRICT planes, const std::uint32_t* elements, std::int64_t count) {
  const std::int64_t words = plane_words(count), half = 32 * words;
  const std::int64_t pairs = std::max<std::int64_t>(count - half, 0), used = std::min(count, half);
  for (std::int64_t i = 0; i < pairs; ++i)
    planes[i] = elements[i] | std::uint64_t{elements[half + i]} << 32;
  std::fill(std::copy(elements + pairs, elements + used, planes + pairs), planes + half, 0);
  transpose(planes, 32, words);
}

template <class Word>
void collect(Plane plane, const Word* elements, int bit, std::int64_t count) {
  const std::int64_t words = plane_words(count);
  std::fill_n(plane, words, 0);
  for (int row = 0; count > 0; ++row, elements += words, count -= words) {
    const std::int64_t length = std::min(words, count);
    for (std::int64_t i = 0; i < length; ++i)
      plane[i] |= std::uint64_t{(elements[i] >> bit) & 1} << row;
  }
}

/// Calls `use` with the index of each element, and a word that repeats its bit. Each `Word` of the
/// plane's 64-bit words is set apart first, so that all lanes have one width.
template <class Word, class Use>
void for_each_bit(In plane, std::int64_t count, Use use) {
  constexpr int bits = 8 * sizeof(Word);
  constexpr std::int64_t block = 256;
  const std::int64_t words = plane_words(count);
  std::array<Word, block> part;
  for (std::int64_t first = 0; first < words; first += block) {
    const std::int64_t width = std::min(block, words - first);
    for (int row = 0; row < 64; ++row) {
      for (std::int64_t i = 0; row % bits == 0 && i < width; ++i)
        part[i] = static_cast<Word>(plane[first + i] >> row);
      const std::int64_t start = row * words + first, length = std::min(width, count - start);
      for (std::int64_t i = 0; i < length; ++i) use(start + i, -((part[i] >> (row % bits)) & 1));
    }
  }
}

template <class Word>
void change_words(Change change, Word* HWY_RESTRICT z, In plane, const Word* x, bool is_repeated,
                  Word mask, std::int64_t count) {
  const auto run = [&](auto changed) HWY_ATTR {
    const Word one = *x;
    const auto by_one = [=](std::int64_t i, Word bit)
                            HWY_ATTR { z[i] = changed(z[i], one, bit) & mask; };
    const auto by_each = [=](std::int64_t i, Word bit)
                             HWY_ATTR { z[i] = changed(z[i], x[i], bit) & mask; };
    is_repeated ? for_each_bit<Word>(plane, count, by_one)
                : for_each_bit<Word>(plane, count, by_each);
  };
  if (change == Change::set) return run([](const Word&, Word a, Word bit) { return a & bit; });
  if (change == Change::add) return run([](Word old, Word a, Word bit) { return old + (a & bit); });
  run([](Word old, Word a, Word bit) { return (old ^ bit) - bit + (a & bit); });
}

void change_where(Change change, const RingTensor& target, In plane, const RingTensor& x) {
  const auto run = [&]<class Word>(Word ones) HWY_ATTR {
    change_words(change, target.words<Word>().data(), plane, x.words<Word>().data(), x.size() == 1,
                 ones >> (8 * sizeof(Word) - x.ring().width()), target.size());
  };
  const std::size_t size = x.ring().word_size();
  size == 4 ? run(~std::uint32_t{0}) : size == 8 ? run(~std::uint64_t{0}) : run(~__uint128_t{0});
}

/// `weighted_sums` in words of 64 bits, for up to four rows of the table at a time. Every four
/// entries have their 16 sums worked out, and an element's bits pick from those.
void weigh(Plane sums, In table, std::int64_t rows, In planes, std::int64_t entries,
           std::int64_t count) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr std::int64_t together = 4, choices = 16, sums_of_a_word = 16 * choices * together;
  const hn::CappedTag<std::uint64_t, together> d;
  const std::int64_t words = plane_words(count), blocks = divide_up(entries, 64);
  const Buffer space(blocks * (64 * words + sums_of_a_word) * sizeof(std::uint64_t));
  std::ranges::fill(space.span(), std::byte{0});
  auto* subsets = reinterpret_cast<std::uint64_t*>(space.data());
  std::uint64_t* marks = subsets + blocks * sums_of_a_word;
  std::copy_n(planes, entries * words, marks);
  for (std::int64_t block = 0; block < blocks; ++block)
    transpose(marks + block * 64 * words, 64, words);

  std::array<std::uint64_t, together> found{};
  for (std::int64_t row = 0; row < rows; row += together) {
    const std::int64_t height = std::min(together, rows - row);
    for (std::int64_t entry = 0; entry < entries; ++entry) {
      std::uint64_t* group = subsets + entry / 4 * choices * together;
      const std::int64_t known = together << (entry % 4);
      for (std::int64_t i = 0; i < known; ++i)
        group[known + i] =
            group[i] + table[(row + std::min(i % together, height - 1)) * entries + entry];
    }
    for (std::int64_t element = 0; element < count; ++element) {
      for (std::size_t lane = 0; lane < together; lane += hn::Lanes(d)) {
        auto sum = hn::Zero(d);
        for (std::int64_t block = 0; block < blocks; ++block) {
          const std::uint64_t bits = marks[block * 64 * words + element];
          const std::uint64_t* first = subsets + block * sums_of_a_word + lane;
#pragma GCC unroll 16
          for (int i = 0; i < 16; ++i)
            sum =
                hn::Add(sum, hn::Load(d, first + (i * choices + (bits >> 4 * i & 15)) * together));
        }
        hn::StoreU(sum, d, &found[lane]);
      }
      for (std::int64_t i = 0; i < height; ++i) sums[(row + i) * count + element] = found[i];
    }
  }
}

}  // namespace

const Gates::Loops* plane_loops() {
  static constexpr Gates::Loops loops{both,    either,       differ,       differ_both,
                                      choose,  transpose,    slice_halves, collect,
                                      collect, change_where, weigh};
  return &loops;
}

}  // namespace tercet::ring::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ring {
namespace {

HWY_EXPORT(plane_loops);

const Gates::Loops& loops() { return *HWY_DYNAMIC_DISPATCH(plane_loops)(); }

/// 64 bits of each element, from `first`, a multiple of 64, up.
RingTensor limb(const RingTensor& x, int first) {
  const std::size_t limbs = x.ring().word_size() / 8;
  if (limbs < 2 || first >= x.ring().width()) return convert(x >> first, Ring::bits(64));
  RingTensor part(Ring::bits(64), x.shape());
  const std::span<const std::uint64_t> all = x.words<std::uint64_t>();
  for (std::size_t i = first / 64; std::uint64_t & word : part.words<std::uint64_t>()) {
    word = all[i];
    i += limbs;
  }
  return part;
}

}  // namespace

RingTensor to_planes(const RingTensor& x, int bits) {
  const std::int64_t words = plane_words(x.size());
  if (x.is_blank()) return RingTensor::blank(Ring::packed_bits(), {bits, words});
  if (bits <= 32) {
    const RingTensor planes(Ring::packed_bits(), {32, words}), low = convert(x, Ring::bits(32));
    loops().slice_halves(planes.words<std::uint64_t>().data(), low.words<std::uint32_t>().data(),
                         x.size());
    return planes.rows(0, bits);
  }
  const RingTensor planes(Ring::packed_bits(), {divide_up(bits, 64) * 64, words});
  for (int first = 0; first < bits; first += 64) {
    const std::span<std::uint64_t> block = planes.rows(first, 64).words<std::uint64_t>();
    const RingTensor part = limb(x, first);
    std::fill(std::ranges::copy(part.words<std::uint64_t>(), block.begin()).out, block.end(), 0);
    loops().transpose(block.data(), 64, words);
  }
  return planes.rows(0, bits);
}

RingTensor to_plane(const RingTensor& x, int bit) {
  RingTensor plane =
      RingTensor::blank_unless(!x.is_blank(), Ring::packed_bits(), {1, plane_words(x.size())});
  if (x.is_blank()) return plane;
  if (x.ring().word_size() == 4 && bit < 32) {
    loops().collect_halves(plane.words<std::uint64_t>().data(), x.words<std::uint32_t>().data(),
                           bit, x.size());
    return plane;
  }
  const RingTensor part = limb(x, bit - bit % 64);
  loops().collect(plane.words<std::uint64_t>().data(), part.words<std::uint64_t>().data(), bit % 64,
                  x.size());
  return plane;
}

RingTensor from_plane(const RingTensor& plane, const Ring& ring, std::int64_t count) {
  if (plane.is_blank()) return RingTensor::blank(ring, {count});
  const Ring words = has_plain_words(ring) ? ring : Ring::bits(32);
  const RingTensor bits(words, {count});
  loops().change_where(Gates::Change::set, bits, plane.words<std::uint64_t>().data(),
                       scalar(words, 1));
  return convert(bits, ring);
}

RingTensor times_plane(const RingTensor& plane, const RingTensor& x) {
  if (plane.is_blank() || x.is_blank()) return RingTensor::blank(x.ring(), x.shape());
  if (!has_plain_words(x.ring())) return from_plane(plane, x.ring(), x.size()) * x;
  RingTensor product(x.ring(), x.shape());
  loops().change_where(Gates::Change::set, product, plane.words<std::uint64_t>().data(), x);
  return product;
}

void add_where(const RingTensor& target, const RingTensor& plane, const RingTensor& x) {
  if (target.is_blank()) return;
  if (has_plain_words(x.ring()))
    return loops().change_where(Gates::Change::add, target, plane.words<std::uint64_t>().data(), x);
  add_product_to(target, from_plane(plane, x.ring(), target.size()), x);
}

void reflect_where(const RingTensor& target, const RingTensor& plane, const RingTensor& x) {
  if (target.is_blank()) return;
  if (has_plain_words(x.ring()))
    return loops().change_where(Gates::Change::reflect, target, plane.words<std::uint64_t>().data(),
                                x);
  add_where(target, plane, x - target - target);
}

RingTensor weighted_sums(const RingTensor& table, const RingTensor& planes, std::int64_t count) {
  const Ring& ring = table.ring();
  const std::int64_t rows = table.shape()[0], entries = table.shape()[1];
  if (planes.is_blank()) return RingTensor::blank(ring, {rows, count});
  // A wider table is cut into digits whose sums fit a word.
  const int digit_bits = ring.width() <= 64 ? 64 : 48;
  std::vector<RingTensor> digits;
  for (int low = 0; low < ring.width(); low += digit_bits)
    digits.push_back(convert(convert(table >> low, Ring::bits(digit_bits)), Ring::bits(64)));
  const RingTensor all = concatenate(digits, 0), sums(Ring::bits(64), {all.shape()[0], count});
  loops().weigh(sums.words<std::uint64_t>().data(), all.words<std::uint64_t>().data(),
                all.shape()[0], planes.words<std::uint64_t>().data(), entries, count);
  RingTensor total = convert(sums.rows(0, rows), ring);
  for (int digit = 1; digit < std::ssize(digits); ++digit)
    add_to(total, convert(sums.rows(digit * rows, rows), ring) << (digit * digit_bits));
  return total;
}

Gates::Gates(std::int64_t words) : loops_(loops()), words_(words) {}

void Gates::fill(Plane result, bool bit) const {
  std::fill_n(result, words_, bit ? ~std::uint64_t{0} : 0);
}

void Gates::copy(Plane result, In x) const { std::copy_n(x, words_, result); }

}  // namespace tercet::ring
#endif
