#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ops/arithmetic.h"
#include "ops/factors.h"
#include "ops/rounding.h"
#include "plan/operators/families.h"
#include "tercet/factors.h"

namespace tercet {
namespace plan {
namespace {

Type infer_astype(const Request& request) {
  const Type& from = request.operands[0];
  require(casts_safely(from.dtype, request.wanted.dtype),
          "astype: converting {} to {} could change a secret value, and is not supported",
          name_of(from.dtype), name_of(request.wanted.dtype));
  return {request.wanted.dtype, from.dims};
}

Type infer_cast(const Request& request) {
  const Type& from = request.operands[0];
  require(!casts_safely(from.dtype, request.wanted.dtype), "cast: {} to {} is an astype",
          name_of(from.dtype), name_of(request.wanted.dtype));
  return {request.wanted.dtype, from.dims};
}

Type infer_scale(const Request& request) {
  const Type& digits = request.operands[1];
  require(digits.dtype == DType::int64 && !digits.dims.empty() &&
              digits.dims[0] == ops::digits_of_a_factor,
          "scale: it needs the digits that factor_digits gives, not {} {}", name_of(digits.dtype),
          to_string(digits.dims));
  const Type& x = request.operands[0];
  const std::array operands{x, Type{x.dtype, {digits.dims.begin() + 1, digits.dims.end()}}};
  return infer_real_binary({request.name, operands, request.attributes, request.wanted});
}

/// The number of an integer type that is congruent to the whole number `x`.
double wrap(double x, DType dtype) {
  const double size = std::ldexp(1.0, static_cast<int>(8 * element_size(dtype)));
  const double lowest = casts_safely(DType::int8, dtype) ? -size / 2 : 0;
  const double rest = std::fmod(x, size);
  if (rest < lowest) return rest + size;
  return rest < lowest + size ? rest : rest - size;
}

Array cast_in_double(const Step& step) {
  if (is_floating(step.dtype)) return step.x();
  return map(step, [&](double x) {
    if (step.dtype == DType::boolean) return step.is_tie(x, 0) ? unknown : (x != 0 ? 1.0 : 0.0);
    const bool is_near_a_jump = std::round(x) != 0 && step.is_tie(x, std::round(x));
    return is_near_a_jump ? unknown : wrap(std::trunc(x), step.dtype);
  });
}

Array scale_in_double(const Step& step) {
  const Array& digits = step.operands[1];
  Numbers factors(digits.size() / ops::digits_of_a_factor);
  for (std::int64_t place = ops::fraction_digits; place >= 0; --place) {
    const Run row = numbers_of(digits).subspan(place * factors.size());
    for (std::size_t i = 0; i < factors.size(); ++i)
      factors[i] = row[i] + std::ldexp(factors[i], -ops::bits_of_a_digit);
  }
  Step product = step;
  product.operands[1] = Array(Shape(digits.shape().begin() + 1, digits.shape().end()), factors);
  return combine(product, std::multiplies());
}

Cost scale_cost(const Shapes& shapes) {
  Cost cost = cost_per_element(shapes, {.scratch = 2});
  cost.factors = shapes.operand_elements();
  cost.products = extent(shapes.result);
  return cost;
}

}  // namespace

std::vector<Operator> arithmetic_operators() {
  return {
      {.name = "add",
       .operands = 2,
       .infer = infer_binary,
       .run = run_binary<ops::add_over>,
       .reference = portable(each_pair([](double x, double y) { return x + y; })),
       .range = {"A result that fits", {}, Result::polynomial},
       .cost = linear_cost,
       .examples = two_numbers,
       .arithmetic = Arithmetic::sum},
      {.name = "subtract",
       .operands = 2,
       .infer = infer_binary,
       .run = run_binary<ops::subtract>,
       .reference = portable(each_pair([](double x, double y) { return x - y; })),
       .range = {"A result that fits", {}, Result::polynomial},
       .cost = linear_cost,
       .examples = two_numbers,
       .arithmetic = Arithmetic::sum},
      {.name = "multiply",
       .operands = 2,
       .infer = infer_binary,
       .run = run_binary<ops::multiply>,
       .reference = portable(each_pair([](double x, double y) { return x * y; })),
       .range = {"A result below 2^30", {1}, Result::polynomial},
       .cost = product_cost,
       .examples = two_numbers,
       .arithmetic = Arithmetic::product},
      {.name = "scale",
       .operands = 2,
       .infer = infer_scale,
       .run = run_binary<ops::scale>,
       .reference = portable(scale_in_double),
       .range = {"A result below 2^30", {2, 0, "2 units + 2^-56 of x"}, Result::any},
       .cost = scale_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n, n}), wholes({ops::digits_of_a_factor}, 0, 3)}}};
           },
       .arithmetic = Arithmetic::product},
      {.name = "astype",
       .operands = 1,
       .infer = infer_astype,
       .run =
           [](const Call& call) {
             return ops::convert(call.context, call.operands[0], call.dtype);
           },
       .reference = portable([](const Step& step) { return step.x(); }),
       .range = {"A result that fits", {}, Result::moved},
       .cost = linear_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{{{wholes({n, n})}, {}, {DType::float64}}};
           }},
      {.name = "cast",
       .operands = 1,
       .infer = infer_cast,
       .run =
           [](const Call& call) {
             return ops::cast(call.context, call.operands[0], call.operand_dtype, call.dtype);
           },
       .reference = portable(cast_in_double),
       .range = exact(Result::any),
       .cost = per_element({.comparisons = 2}),
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n, n})}, {}, {DType::int64}},
                             {{wholes({n, n}, -500, 500)}, {}, {DType::int8}},
                             {{wholes({n, n}, -1, 1)}, {}, {DType::boolean}}};
           },
       .domain_fault = "a negative number cast to uint64"},
  };
}

}  // namespace plan

using namespace plan;

Tensor astype(const Tensor& x, DType dtype) {
  return dtype == x.dtype() ? x : record("astype", {x}, {}, {dtype, {}});
}

Tensor cast(const Tensor& x, DType dtype) {
  return casts_safely(x.dtype(), dtype) ? astype(x, dtype) : record("cast", {x}, {}, {dtype, {}});
}

Tensor add(const Tensor& x, const Tensor& y) { return record_binary("add", x, y); }

Tensor subtract(const Tensor& x, const Tensor& y) { return record_binary("subtract", x, y); }

Tensor multiply(const Tensor& x, const Tensor& y) { return record_binary("multiply", x, y); }

Array factor_digits(const Array& factors) { return ops::factor_digits(factors); }

Tensor scale(const Tensor& x, const Tensor& digits) { return record("scale", {x, digits}); }

Tensor negative(const Tensor& x) { return x * std::int8_t{-1}; }

}  // namespace tercet
