#include "ring/arithmetic.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/require.h"
#include "base/shapes.h"
#include "base/threads.h"
#include "ring/kernels.h"
#include "ring/packing.h"

namespace tercet::ring {
namespace {

/// One axis of a broadcast, with each operand's stride in bytes.
struct Axis {
  std::int64_t size, x_stride, y_stride;
};

/// From the innermost outward, with neighbours merged where both operands allow it.
std::vector<Axis> broadcast_axes(const Shape& shape, const Shape& x, const Shape& y,
                                 std::int64_t word) {
  std::vector<Axis> axes;
  std::int64_t x_stride = word;
  std::int64_t y_stride = word;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const auto stride_in = [&](const Shape& operand, std::int64_t& stride) -> std::int64_t {
      const std::int64_t size = back <= operand.size() ? operand[operand.size() - back] : 1;
      return size == 1 ? 0 : std::exchange(stride, stride * size);
    };
    const Axis axis{shape[shape.size() - back], stride_in(x, x_stride), stride_in(y, y_stride)};
    if (axis.size == 1) continue;
    if (!axes.empty() && axis.x_stride == axes.back().x_stride * axes.back().size &&
        axis.y_stride == axes.back().y_stride * axes.back().size) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.push_back({1, word, word});
  return axes;
}

void combine_into(const RingTensor& result, Binary operation, const RingTensor& x,
                  const RingTensor& y) {
  if (result.is_blank() || result.size() == 0) return;
  const Ring& ring = result.ring();
  ensure(x.ring() == ring && y.ring() == ring, "operands differ in ring");
  ensure(!x.is_blank() && !y.is_blank(), "an operand is blank");
  const auto word = static_cast<std::int64_t>(ring.word_size());
  const Kernels& kernels = kernels_for(ring);
  const auto is_plain = [&](const RingTensor& z) {
    return z.shape() == result.shape() || z.shape().empty();
  };
  if (is_plain(x) && is_plain(y) && !(x.shape().empty() && y.shape().empty())) {
    return parallel_ranges(result.size(), word, [&](std::int64_t first, std::int64_t count) {
      const auto part = [&](const RingTensor& z) {
        return z.shape().empty() ? Operand{z.data(), true}
                                 : Operand{z.data() + first * word, false};
      };
      kernels.binary(ring, operation, result.data() + first * word, part(x), part(y), count);
    });
  }
  ensure(broadcast_shapes(x.shape(), y.shape()) == result.shape(), "operands differ in shape");
  const std::vector<Axis> axes = broadcast_axes(result.shape(), x.shape(), y.shape(), word);
  const Axis& row = axes[0];
  std::byte* target = result.data();
  const auto walk = [&](const auto& self, std::size_t depth, const std::byte* a,
                        const std::byte* b) -> void {
    if (depth == 0) {
      kernels.binary(ring, operation, target, {a, row.x_stride == 0}, {b, row.y_stride == 0},
                     row.size);
      target += row.size * word;
      return;
    }
    const Axis& axis = axes[depth];
    for (std::int64_t i = 0; i < axis.size; ++i) {
      self(self, depth - 1, a + i * axis.x_stride, b + i * axis.y_stride);
    }
  };
  walk(walk, axes.size() - 1, x.data(), y.data());
}

RingTensor combine(Binary operation, const RingTensor& x, const RingTensor& y) {
  std::optional<Shape> shape = broadcast_shapes(x.shape(), y.shape());
  ensure(shape.has_value(), "operands do not broadcast");
  RingTensor result =
      RingTensor::blank_unless(!x.is_blank() && !y.is_blank(), x.ring(), std::move(shape.value()));
  combine_into(result, operation, x, y);
  return result;
}

RingTensor combine_over(Binary operation, const RingTensor& x, const RingTensor& y) {
  if (x.is_blank()) return RingTensor::blank(y.ring(), y.shape());
  combine_into(y, operation, x, y);
  return y;
}

RingTensor shift(const RingTensor& x, int bits) {
  if (x.is_blank() || bits == 0) return x;
  RingTensor result(x.ring(), x.shape());
  const std::size_t word = x.ring().word_size();
  parallel_ranges(x.size(), word, [&](std::int64_t first, std::int64_t count) {
    kernels_for(x.ring()).shift(x.ring(), result.data() + first * word, x.data() + first * word,
                                bits, count);
  });
  return result;
}

}  // namespace

RingTensor scalar(const Ring& ring, std::int64_t value) {
  RingTensor size(Ring::bits(64), {});
  size.words<std::uint64_t>()[0] = value < 0 ? -static_cast<std::uint64_t>(value) : value;
  return value < 0 ? -convert(size, ring) : convert(size, ring);
}

RingTensor power_of_two(const Ring& ring, int exponent) { return scalar(ring, 1) << exponent; }

RingTensor operator+(const RingTensor& x, const RingTensor& y) {
  return combine(Binary::add, x, y);
}

RingTensor operator-(const RingTensor& x, const RingTensor& y) {
  return combine(Binary::subtract, x, y);
}

RingTensor operator*(const RingTensor& x, const RingTensor& y) {
  return combine(Binary::multiply, x, y);
}

RingTensor operator-(const RingTensor& x) { return RingTensor::zeros(x.ring(), {}) - x; }

RingTensor operator<<(const RingTensor& x, int bits) { return shift(x, bits); }

RingTensor operator>>(const RingTensor& x, int bits) { return shift(x, -bits); }

RingTensor plus_over(const RingTensor& x, const RingTensor& y) {
  return combine_over(Binary::add, x, y);
}

RingTensor minus_over(const RingTensor& x, const RingTensor& y) {
  return combine_over(Binary::subtract, x, y);
}

void add_to(const RingTensor& target, const RingTensor& x) {
  combine_into(target, Binary::add, target, x);
}

void subtract_from(const RingTensor& target, const RingTensor& x) {
  combine_into(target, Binary::subtract, target, x);
}

void add_product_to(const RingTensor& target, const RingTensor& x, const RingTensor& y) {
  combine_into(target, Binary::multiply_add, x, y);
}

RingTensor convert(const RingTensor& x, const Ring& ring) {
  if (x.ring() == ring) return x;
  if (x.is_blank()) return RingTensor::blank(ring, x.shape());
  const bool has_modulus =
      ring.kind() == Ring::Kind::any_modulus || ring.kind() == Ring::Kind::small_modulus;
  const bool may_wrap = ring.width() - (has_modulus ? 1 : 0) < x.ring().width();
  if (ring.word_size() == x.ring().word_size() && !may_wrap) return {ring, x.shape(), x.buffer()};
  RingTensor result(ring, x.shape());
  if (has_plain_words(ring) && has_plain_words(x.ring())) {
    write_bits(result, x, {});
    return result;
  }
  resize_words(result.data(), ring.word_size(), x.data(), x.ring().word_size(), x.size());
  if (may_wrap) kernels_for(ring).reduce(ring, result.data(), x.size());
  return result;
}

void write_bits(const RingTensor& target, const RingTensor& x, const BitField& field) {
  if (target.is_blank()) return;
  const Ring &to = target.ring(), &from = x.ring();
  ensure(!x.is_blank() && x.size() == target.size(), "bits do not fit their target");
  if (!has_plain_words(to) || !has_plain_words(from) || field.first >= from.width()) {
    const RingTensor bits = convert((field.before ? x + *field.before : x) >> field.first, to);
    return RingTensor(target).write({0, x.size()}, field.after ? bits + *field.after : bits);
  }
  const auto word_of = [](const std::optional<RingTensor>& term) {
    __uint128_t word = 0;
    if (term) std::memcpy(&word, term->data(), term->ring().word_size());
    return word;
  };
  const Slicing slicing{from, to, word_of(field.before), field.first, word_of(field.after)};
  parallel_ranges(x.size(), from.word_size(), [&](std::int64_t first, std::int64_t count) {
    slice_words(slicing, target.data() + first * to.word_size(),
                x.data() + first * from.word_size(), count);
  });
}

RingTensor bits_of(const RingTensor& x, const Ring& ring, const BitField& field) {
  RingTensor result = RingTensor::blank_unless(!x.is_blank(), ring, x.shape());
  write_bits(result, x, field);
  return result;
}

RingTensor convert_signed(const RingTensor& x, const Ring& ring) {
  if (x.ring() == ring) return x;
  const RingTensor half = power_of_two(x.ring(), x.ring().width() - 1);
  return bits_of(x, ring, {.before = half, .after = -convert(half, ring)});
}

RingTensor absolute(const RingTensor& x) {
  const Ring& ring = x.ring();
  if (x.is_blank() || ring != Ring::bits(64)) {
    const RingTensor is_negative = x >> (ring.width() - 1);
    return x - (x + x) * is_negative;
  }
  RingTensor sizes(ring, x.shape());
  std::ranges::transform(x.words<std::uint64_t>(), sizes.words<std::uint64_t>().begin(),
                         [](std::uint64_t word) { return (word ^ -(word >> 63)) + (word >> 63); });
  return sizes;
}

RingTensor running_sums(const RingTensor& x) {
  if (x.is_blank() || x.size() == 0) return x;
  const Ring& ring = x.ring();
  const Kernels& kernels = kernels_for(ring);
  RingTensor sums(ring, x.shape());
  const std::int64_t summed = x.shape()[1], inner = x.shape()[2];
  const std::size_t row = inner * ring.word_size();
  for (std::int64_t run = 0; run < x.shape()[0]; ++run) {
    const std::byte* terms = x.data() + run * summed * row;
    std::byte* target = sums.data() + run * summed * row;
    std::memcpy(target, terms, row);
    for (std::int64_t i = 1; i < summed; ++i) {
      kernels.binary(ring, Binary::add, target + i * row, {target + (i - 1) * row, false},
                     {terms + i * row, false}, inner);
    }
  }
  return sums;
}

RingTensor sum_middle(const RingTensor& x) {
  const Ring& ring = x.ring();
  const std::int64_t outer = x.shape().at(0);
  const std::int64_t summed = x.shape().at(1);
  const std::int64_t inner = x.shape().at(2);
  if (x.is_blank()) return RingTensor::blank(ring, {outer, inner});
  RingTensor result = RingTensor::zeros(ring, {outer, inner});
  if (x.size() == 0) return result;
  const Kernels& kernels = kernels_for(ring);
  const std::size_t row = inner * ring.word_size();
  for (std::int64_t i = 0; i < outer; ++i) {
    std::byte* total = result.data() + i * row;
    const std::byte* first = x.data() + i * summed * row;
    if (inner == 1) {
      kernels.sum(ring, total, first, summed);
      continue;
    }
    for (std::int64_t j = 0; j < summed; ++j) {
      kernels.binary(ring, Binary::add, total, {total, false}, {first + j * row, false}, inner);
    }
  }
  return result;
}

bool fits(const RingTensor& x, int width) {
  if (width >= x.ring().width()) return true;
  // It reads every word: an owner checks its own data with it, while others can time that.
  std::uint64_t any = 0;
  if (x.ring() == Ring::bits(64)) {
    const std::uint64_t half = std::uint64_t{1} << (width - 1);
    for (const std::uint64_t word : x.words<std::uint64_t>()) any |= word + half;
    return any >> width == 0;
  }
  const RingTensor half = power_of_two(x.ring(), width - 1);
  for (const Tile tile : tiles_of(x.size())) {
    const RingTensor excess = (x[tile] + half) >> width;
    for (const std::uint32_t word : excess.words<std::uint32_t>()) any |= word;
  }
  return any == 0;
}

}  // namespace tercet::ring
