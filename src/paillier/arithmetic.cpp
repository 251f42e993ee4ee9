// A product of ciphertexts adds their plaintexts, and a power multiplies one.

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "paillier/contents.h"

namespace tercet::paillier {
namespace {

using Contents = Access::Contents;

constexpr int factor_bits = 24;

/// Clear numbers, as integers with as few fractional bits as will do.
struct Factors {
  Factors(const Array& array, const char* operation)
      : type(is_floating(array.dtype()) ? FactorType::floating : FactorType::integer) {
    if (type == FactorType::integer) {
      for (const std::int64_t value : array.to_vector<std::int64_t>()) values.emplace_back(value);
      return;
    }
    const std::vector<double> reals = array.to_vector<double>();
    double largest = 0;
    for (const double value : reals) {
      require(std::isfinite(value), "{}: a factor is NaN or infinite", operation);
      largest = std::max(largest, std::fabs(value));
      is_whole = is_whole && value == std::trunc(value);
    }
    if (!is_whole) frac_bits = std::max(factor_bits - 1 - std::ilogb(largest), 0);
    for (const double value : reals) values.push_back(Integer::nearest(value, frac_bits));
    for (; frac_bits > 0 && std::ranges::none_of(values, &Integer::is_odd); --frac_bits) {
      for (Integer& value : values) value = value >> 1;
    }
  }

  FactorType type;
  std::vector<Integer> values;
  int frac_bits = 0;
  bool is_whole = true;
};

/// Like a sum of `x` times `terms` factors whose sizes sum to `gain`, with no ciphertexts yet.
Contents scaled(const Contents& x, const Factors& factors, std::int64_t terms,
                const Integer& gain) {
  Outline outline = x.outline();
  outline.bound = outline.bound * terms;
  outline.factors = std::max(outline.factors, factors.type);
  return {x.key,
          x.shape,
          x.layout,
          x.slot_bits,
          x.frac_bits + factors.frac_bits,
          x.is_whole && factors.is_whole,
          x.bound * gain,
          {},
          std::make_shared<Derivation>(std::move(outline))};
}

Outline outline_of_sum(const Outline& x, const Outline& y) {
  const int frac_bits = std::max(x.frac_bits, y.frac_bits);
  return {frac_bits, x.is_whole && y.is_whole,
          (x.bound << (frac_bits - x.frac_bits)) + (y.bound << (frac_bits - y.frac_bits)),
          std::max(x.factors, y.factors)};
}

EncryptedArray sum(const Contents& x, const Contents& y, int sign, const char* operation) {
  require(Access::of(x.key).n == Access::of(y.key).n, "{}: the arrays have different keys",
          operation);
  require(x.shape == y.shape, "{}: the shapes {} and {} differ", operation, to_string(x.shape),
          to_string(y.shape));
  require(x.layout == y.layout && x.slot_bits == y.slot_bits,
          "{}: the arrays are packed differently; encrypt both with one layout and slot_bits",
          operation);
  const int frac_bits = std::max(x.frac_bits, y.frac_bits);
  const Integer left = Integer(1) << (frac_bits - x.frac_bits);
  const Integer right = Integer(sign) << (frac_bits - y.frac_bits);
  Contents result{x.key,
                  x.shape,
                  x.layout,
                  x.slot_bits,
                  frac_bits,
                  x.is_whole && y.is_whole,
                  x.bound * left + y.bound * abs(right),
                  {},
                  std::make_shared<Derivation>(outline_of_sum(x.outline(), y.outline()))};
  result.require_room(operation);
  const Modulus& square = Access::of(x.key).square;
  return std::move(result).fill([&](std::int64_t index) {
    const auto term = [&](const Contents& z, const Integer& factor) {
      return factor == 1 ? z.ciphertexts[index] : square.power(z.ciphertexts[index], factor);
    };
    return square.times(term(x, left), term(y, right));
  });
}

/// Each new group is a combination of the groups of `x`.
EncryptedArray combine_groups(const Contents& x, const Array& matrix, Layout layout) {
  const bool by_rows = layout == Layout::rows;
  require(x.layout == layout, "matmul: with the matrix on the {}, encrypt with the layout \"{}\"",
          by_rows ? "left" : "right", by_rows ? "rows" : "columns");
  const Shape& sizes = matrix.shape();
  const std::int64_t inner = x.groups();
  require(
      (sizes.size() == 1 || sizes.size() == 2) && (by_rows ? sizes.back() : sizes.front()) == inner,
      "matmul: a matrix of shape {} does not fit an encrypted array of {}", to_string(sizes),
      to_string(x.shape));
  const std::int64_t outer = sizes.size() == 1 ? 1 : sizes[by_rows ? 0 : 1];
  const Factors factors(matrix, "matmul");
  const auto factor = [&](std::int64_t group, std::int64_t term) -> const Integer& {
    return factors.values[by_rows ? group * inner + term : term * outer + group];
  };

  Integer gain;
  for (std::int64_t group = 0; group < outer; ++group) {
    Integer total;
    for (std::int64_t term = 0; term < inner; ++term) total = total + abs(factor(group, term));
    gain = std::max(gain, total);
  }
  Contents result = scaled(x, factors, inner, gain);
  const auto axis = by_rows ? result.shape.begin() : result.shape.end() - 1;
  *axis = outer;
  if (sizes.size() == 1) {
    result.shape.erase(axis);
    result.layout = Layout::flat;
  }
  result.require_room("matmul");

  const Modulus& square = Access::of(x.key).square;
  const std::int64_t width = result.ciphertexts_of_a_group();
  return std::move(result).fill([&](std::int64_t index) {
    Integer added = 1, subtracted = 1;  // so that there is one inverse
    for (std::int64_t term = 0; term < inner; ++term) {
      const Integer& weight = factor(index / width, term);
      Integer& side = weight < 0 ? subtracted : added;
      side = square.times(side,
                          square.power(x.ciphertexts[term * width + index % width], abs(weight)));
    }
    return square.times(added, inverse(subtracted, square.value()));
  });
}

}  // namespace

EncryptedArray operator+(const EncryptedArray& x, const EncryptedArray& y) {
  return sum(Access::of(x), Access::of(y), 1, "add");
}

EncryptedArray operator-(const EncryptedArray& x, const EncryptedArray& y) {
  return sum(Access::of(x), Access::of(y), -1, "subtract");
}

EncryptedArray operator*(const EncryptedArray& x, double factor) {
  return multiply(x, Array::scalar(factor));
}

EncryptedArray multiply(const EncryptedArray& x, const Array& factor) {
  require(factor.size() == 1, "multiply: the factor must be one number, and has the shape {}",
          to_string(factor.shape()));
  const Contents& source = Access::of(x);
  const Factors factors(factor, "multiply");
  Contents result = scaled(source, factors, 1, abs(factors.values[0]));
  result.require_room("multiply");
  return std::move(result).fill([&](std::int64_t index) {
    return Access::of(source.key).square.power(source.ciphertexts[index], factors.values[0]);
  });
}

EncryptedArray matmul(const Array& matrix, const EncryptedArray& x) {
  return combine_groups(Access::of(x), matrix, Layout::rows);
}

EncryptedArray matmul(const EncryptedArray& x, const Array& matrix) {
  return combine_groups(Access::of(x), matrix, Layout::columns);
}

}  // namespace tercet::paillier
