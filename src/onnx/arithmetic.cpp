#include <algorithm>

#include "base/dtype.h"
#include "base/require.h"
#include "onnx/folding.h"
#include "onnx/operators.h"
#include "onnx/sizes.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

bool is_real(const Value& x) { return is_floating(x.dtype()); }

/// The inputs of an operator that serves only to work out shapes.
Values shape_operands(Node& node, std::size_t count) {
  Values operands;
  for (std::size_t index = 0; index < count; ++index) operands.push_back(node.input(index));
  require(can_fold(operands) && std::ranges::none_of(operands, is_real),
          "it is supported only on shapes and stored integers");
  return operands;
}

}  // namespace

Values import_add(Node& node) { return {add(node.input(0), node.input(1))}; }

Values import_sub(Node& node) { return {subtract(node.input(0), node.input(1))}; }

Values import_mul(Node& node) { return {multiply(node.input(0), node.input(1))}; }

Values import_neg(Node& node) {
  const Value x = node.input(0);
  return {x.known() ? subtract(number(0, x.dtype()), x) : negative(x.tensor())};
}

Values import_sum(Node& node) {
  const Values terms = node.inputs();
  Value total = terms[0];
  for (const Value& term : std::span(terms).subspan(1)) total = add(total, term);
  return {total};
}

Values import_div(Node& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  if (can_fold({x, y})) {
    if (is_real(x)) return {fold_reals({x, y}, x.dtype(), [](auto at) { return at[0] / at[1]; })};
    return {fold_sizes({x, y}, x.dtype(), [](auto at) { return quotient(at[0], at[1]); })};
  }
  require(is_real(x), "dividing computed integers is not supported");
  const Value reciprocal = fold_reals({node.structure(1, "divisor")}, DType::float64, [](auto at) {
    require(at[0] != 0, "it divides by zero");
    return 1 / at[0];
  });
  return {cast(multiply(x, reciprocal), x.dtype())};
}

Values import_relu(Node& node) { return {relu(node.input(0).tensor())}; }

Values import_equal(Node& node) {
  return {fold_sizes(shape_operands(node, 2), DType::boolean,
                     [](auto at) { return equals(at[0], at[1]); })};
}

Values import_where(Node& node) {
  const Values operands = shape_operands(node, 3);
  return {fold_sizes(operands, operands[1].dtype(),
                     [](auto at) { return at[0] != 0 ? at[1] : at[2]; })};
}

Values import_mod(Node& node) {
  const bool sign_of_dividend = node.flag("fmod");
  const Values operands = shape_operands(node, 2);
  return {fold_sizes(operands, operands[0].dtype(), [&](auto at) {
    const Dim rest = minus(at[0], times(quotient(at[0], at[1]), at[1]));
    const bool wraps = rest != 0 && (rest.factor() < 0) != (at[1].factor() < 0);
    return wraps && !sign_of_dividend ? plus(rest, at[1]) : rest;
  })};
}

}  // namespace tercet::onnx
