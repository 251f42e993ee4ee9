#include <cmath>

#include "base/require.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

Value total_of(const Values& terms) {
  Value total = terms[0];
  for (const Value& term : std::span(terms).subspan(1)) total = add(total, term);
  return total;
}

/// Halves go to the even neighbour.
Tensor round_to_even(const Tensor& x) {
  const Tensor up = tercet::floor(x + 0.5);
  const Tensor odd = up - tercet::floor(up * 0.5) * 2;
  return up - tercet::where(tercet::equal(up, x + 0.5), odd, constant(Array::scalar(0.0F)));
}

}  // namespace

Values import_add(Node& node) { return {add(node.input(0), node.input(1))}; }

Values import_sub(Node& node) { return {subtract(node.input(0), node.input(1))}; }

Values import_mul(Node& node) { return {multiply(node.input(0), node.input(1))}; }

Values import_div(Node& node) { return {divide(node.input(0), node.input(1))}; }

Values import_neg(Node& node) {
  const Value x = node.input(0);
  return {x.known() ? subtract(number(0, x.dtype()), x) : negative(x.tensor())};
}

Values import_sum(Node& node) { return {total_of(node.inputs())}; }

Values import_mean(Node& node) {
  const Values terms = node.inputs();
  return {divide(total_of(terms), Value::of_sizes({}, {std::ssize(terms)}))};
}

Values import_abs(Node& node) { return {abs(node.input(0))}; }

Values import_sign(Node& node) { return {sign(node.input(0))}; }

Values import_floor(Node& node) { return {floor(node.input(0))}; }

Values import_ceil(Node& node) {
  return {apply_real(
      node.input(0), [](double x) { return std::ceil(x); }, tercet::ceil)};
}

Values import_round(Node& node) {
  return {apply_real(
      node.input(0), [](double x) { return std::nearbyint(x); }, round_to_even)};
}

Values import_mod(Node& node) {
  const bool sign_of_dividend = node.flag("fmod");
  const Value x = node.input(0);
  const Value y = node.input(1);
  if (is_real(x) || is_real(y)) {
    require(can_fold({x, y}) && sign_of_dividend,
            "on floating numbers it needs fmod = 1, and operands that are stored in the model");
    return {fold_reals({x, y}, x.dtype(), [](auto at) { return std::fmod(at[0], at[1]); })};
  }
  if (can_fold({x, y})) {
    return {fold_sizes({x, y}, x.dtype(), [&](auto at) {
      const Dim rest = minus(at[0], times(quotient(at[0], at[1]), at[1]));
      const bool wraps = rest != 0 && (rest.factor() < 0) != (at[1].factor() < 0);
      return wraps && !sign_of_dividend ? plus(rest, at[1]) : rest;
    })};
  }
  const Value rest = subtract(x, multiply(divide(x, y), y));
  if (sign_of_dividend) return {rest};
  const Value wraps = less(multiply(rest, sign(y)), number(0, x.dtype()));
  return {where(wraps, add(rest, y), rest)};
}

}  // namespace tercet::onnx
