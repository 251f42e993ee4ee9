#include "onnx/fold/elementwise.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/file/import_limits.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "tercet/functions.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

using Binary = Tensor(const Tensor&, const Tensor&);

/// The wider floating type if there is one, and else that of `x`.
DType joint_type(const Value& x, const Value& y) {
  return is_real(y) ? std::max(x.dtype(), y.dtype()) : x.dtype();
}

/// `formula` takes two doubles, or two integers.
template <class Formula>
Value combine(const Value& x, const Value& y, Binary* record, DType dtype, Formula formula) {
  if (!can_fold({x, y})) return record_pair(record, x, y);
  if (is_real(x) || is_real(y)) {
    return fold_reals({x, y}, dtype, [&](auto at) { return formula(at[0], at[1]); });
  }
  return fold_sizes({x, y}, dtype,
                    [&](auto at) -> Dim { return formula(fixed(at[0]), fixed(at[1])); });
}

template <class Formula>
Value transform(const Value& x, Tensor (*record)(const Tensor&), Formula formula) {
  if (!x.known()) return record(x.tensor());
  if (is_real(x)) return fold_reals({x}, x.dtype(), [&](auto at) { return formula(at[0]); });
  return fold_sizes({x}, x.dtype(), [&](auto at) -> Dim { return formula(fixed(at[0])); });
}

const Value& truth(const Value& x) {
  require(x.dtype() == DType::boolean, "it needs bool where it was given {}", name_of(x.dtype()));
  return x;
}

/// The value of all its elements, if that is public.
std::optional<bool> public_truth(const Value& x) {
  const Value& elements = x.unrepeated();
  if (!elements.is_public()) return std::nullopt;
  const std::span<const std::byte> flags = elements.known()->array.bytes();
  if (flags.empty() || std::ranges::count(flags, flags[0]) != std::ssize(flags)) return {};
  return flags[0] != std::byte{0};
}

/// Beside numbers on shares, a public tensor may be infinite in places.
Value as_bound(const Value& x, const Value& other) {
  if (other.known() || !x.is_public() || !find_non_finite(x.known()->array)) return x;
  ImportLimits::current().count_listed(x.known()->array.size());
  return constant(x.known()->array);
}

/// Any number on shares compares with infinity, or with the last float, as zero does.
template <class Formula>
Value compare(const Value& x, const Value& y, Binary* record, Formula formula) {
  const double left = public_number(x.unrepeated()).value_or(0);
  const double right = public_number(y.unrepeated()).value_or(0);
  const auto is_vast = [](double a) { return std::fabs(a) >= std::numeric_limits<float>::max(); };
  if ((!x.known() && is_vast(right)) || (!y.known() && is_vast(left))) {
    return broadcast_to(number(formula(left, right) ? 1 : 0, DType::boolean), joint_dims({x, y}));
  }
  return combine(as_bound(x, y), as_bound(y, x), record, DType::boolean, formula);
}

}  // namespace

bool is_real(const Value& x) { return is_floating(x.dtype()); }

Value apply_real(const Value& x, const std::function<double(double)>& formula,
                 const std::function<Tensor(const Tensor&)>& record) {
  require(is_real(x), "it needs floating numbers where it was given {}", name_of(x.dtype()));
  if (!x.known()) return record(x.tensor());
  return fold_reals({x}, x.dtype(), [&](auto at) { return formula(at[0]); });
}

// Both pass a NaN on, so that it is refused when the result is used.
Value maximum(const Value& x, const Value& y) {
  return combine(x, y, tercet::maximum, joint_type(x, y),
                 [](auto a, auto b) { return a < b || std::isnan(b) ? b : a; });
}

Value minimum(const Value& x, const Value& y) {
  return combine(x, y, tercet::minimum, joint_type(x, y),
                 [](auto a, auto b) { return b < a || std::isnan(b) ? b : a; });
}

Value abs(const Value& x) {
  if (!x.known()) return tercet::abs(x.tensor());
  return multiply(x, sign(x));
}

Value sign(const Value& x) {
  return transform(x, tercet::sign, [](auto a) { return a > 0 ? 1 : a < 0 ? -1 : a; });
}

Value floor(const Value& x) {
  return apply_real(
      x, [](double a) { return std::floor(a); }, tercet::floor);
}

Value sqrt(const Value& x) {
  return apply_real(
      x, [](double a) { return std::sqrt(a); }, tercet::sqrt);
}

Value exp(const Value& x) {
  return apply_real(
      x, [](double a) { return std::exp(a); }, tercet::exp);
}

Value log(const Value& x) {
  return apply_real(
      x, [](double a) { return std::log(a); }, tercet::log);
}

Value sigmoid(const Value& x) {
  return apply_real(
      x, [](double a) { return 1 / (1 + std::exp(-a)); }, tercet::sigmoid);
}

Value divide(const Value& x, const Value& y) {
  if (can_fold({x, y})) {
    if (is_real(x)) return fold_reals({x, y}, x.dtype(), [](auto at) { return at[0] / at[1]; });
    return fold_sizes({x, y}, x.dtype(), [](auto at) { return quotient(at[0], at[1]); });
  }
  if (!y.known()) return record_pair(is_real(x) ? tercet::divide : trunc_divide, x, y);
  const Value reciprocal = fold_reals({y}, DType::float64, [](auto at) {
    require(at[0] != 0, "it divides by zero");
    return 1 / at[0];
  });
  if (!is_real(x)) return record_pair(trunc_divide, x, y);
  return cast(multiply_finely(x, reciprocal), x.dtype());
}

Value multiply_finely(const Value& x, const Value& factor) {
  if (!factor.secret() || is_exact_factor(factor) || can_fold({x, factor}))
    return multiply(x, factor);
  // Fixed point holds a power of two exactly. Two of them take up to 24 leading zeros from the
  // factor.
  constexpr int most_zeros = 12;
  Value product = x;
  Value rest = factor;
  for (int step = 0; step < 2; ++step) {
    const Value power = fold_reals({rest}, DType::float32, [](auto at) {
      return std::isnormal(at[0]) ? std::ldexp(1.0, std::clamp(std::ilogb(at[0]), -most_zeros, 0))
                                  : 1;
    });
    product = multiply(product, power);
    rest = divide(rest, power);
  }
  return multiply(product, rest);
}

Value less(const Value& x, const Value& y) { return compare(x, y, tercet::less, std::less()); }

Value less_equal(const Value& x, const Value& y) {
  return compare(x, y, tercet::less_equal, std::less_equal());
}

Value equal(const Value& x, const Value& y) {
  if (can_fold({x, y}) && !is_real(x) && !is_real(y)) {
    return fold_sizes({x, y}, DType::boolean, [](auto at) { return equals(at[0], at[1]); });
  }
  return compare(x, y, tercet::equal, std::equal_to());
}

Value logical_not(const Value& x) {
  return transform(truth(x), tercet::logical_not, [](auto a) { return a == 0; });
}

Value logical_and(const Value& x, const Value& y) {
  if (public_truth(truth(x)) == true) return broadcast_to(truth(y), joint_dims({x, y}));
  if (public_truth(truth(y)) == true) return broadcast_to(x, joint_dims({x, y}));
  return combine(x, y, tercet::logical_and, DType::boolean, std::logical_and());
}

Value logical_or(const Value& x, const Value& y) {
  return combine(truth(x), truth(y), tercet::logical_or, DType::boolean, std::logical_or());
}

Value logical_xor(const Value& x, const Value& y) {
  return combine(truth(x), truth(y), tercet::logical_xor, DType::boolean, std::not_equal_to());
}

Value where(const Value& condition, const Value& x, const Value& y) {
  const Values operands{truth(condition), x, y};
  if (can_fold(operands)) {
    const auto choose = [](auto at) { return at[0] != 0 ? at[1] : at[2]; };
    if (is_real(x) || is_real(y)) return fold_reals(operands, joint_type(x, y), choose);
    return fold_sizes(operands, x.dtype(), choose);
  }
  if (const std::optional<bool> always = public_truth(condition)) {
    return broadcast_to(cast(*always ? x : y, joint_type(x, y)), joint_dims(operands));
  }
  const Tensor flags = condition.tensor();
  const Tensor first = x.tensor();
  return tercet::where(flags, first, y.tensor());
}

std::optional<double> public_number(const Value& x) {
  if (!x.is_public() || x.known()->batched || x.known()->array.size() != 1) return std::nullopt;
  return x.known()->array.to_vector<double>()[0];
}

}  // namespace tercet::onnx
