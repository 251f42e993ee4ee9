#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "ops/curves.h"
#include "ops/division.h"
#include "ops/powers.h"
#include "ops/root_division.h"
#include "plan/operators/families.h"
#include "tercet/functions.h"

namespace tercet {
namespace plan {
namespace {

constexpr PerElement octaves{.curves = 5.3, .interpolated = 60, .scratch = 28};

Type infer_whole_binary(const Request& request) {
  require_integer(request, request.operands[0]);
  return infer_binary(request);
}

int exponent_in(const Attributes& attributes) {
  const std::int64_t exponent = attributes.number("exponent");
  require(exponent >= -128 && exponent <= 0, "divide_by_root: the exponent must be from -128 to 0");
  return static_cast<int>(exponent);
}

Type infer_root_division(const Request& request) {
  exponent_in(request.attributes);
  return infer_real_binary(request);
}

Array root_division_in_double(const Step& step) {
  const int exponent = exponent_in(step.attributes);
  return combine(step, [=](double x, double y) { return x / std::sqrt(std::ldexp(y, exponent)); });
}

bool is_multiplied(double exponent) {
  return exponent >= 0 && exponent <= 0x1p53 && exponent == std::trunc(exponent);
}

double power_of(double base, double exponent) {
  if (!is_multiplied(exponent)) return std::pow(base, exponent);
  double power = 1;
  for (auto left = static_cast<std::int64_t>(exponent); left > 0; left /= 2, base *= base) {
    if (left % 2 == 1) power *= base;
  }
  return power;
}

}  // namespace

std::vector<Operator> power_operators() {
  return {
      {.name = "exp",
       .operands = 1,
       .infer = infer_real_unary,
       .run = run_unary<ops::exp>,
       .reference = from_libm(each(std::exp)),
       .range = {"x < 31.88, where the result stops fitting", {1.5, 4e-6}, Result::any},
       .cost = per_element({.curves = 2.4, .scratch = 13}),
       .examples = one_real(-20, 30)},
      {.name = "log",
       .operands = 1,
       .infer = infer_real_unary,
       .run = run_unary<ops::log>,
       .reference = from_libm(each(std::log)),
       .range = {"x > 0", {1.1}, Result::any},
       .cost = per_element(octaves),
       .examples = one_real(0.001, 100),
       .arithmetic = Arithmetic::root_or_quotient,
       .domain_fault = "a logarithm of zero or less"},
      {.name = "sqrt",
       .operands = 1,
       .infer = infer_real_unary,
       .run = run_unary<ops::sqrt>,
       .reference = portable(each(std::sqrt)),
       .range = {"x ≥ 0", {1.5, 3e-8}, Result::any},
       .cost = per_element(octaves),
       .examples = one_real(0, 100),
       .arithmetic = Arithmetic::root_or_quotient,
       .domain_fault = "a root of a negative number"},
      {.name = "rsqrt",
       .operands = 1,
       .infer = infer_real_unary,
       .run = run_unary<ops::rsqrt>,
       .reference = portable(each([](double x) { return 1 / std::sqrt(x); })),
       .range = {"x > 0", {1.5, 3e-8}, Result::any},
       .cost = per_element(octaves),
       .examples = one_real(0.001, 100),
       .arithmetic = Arithmetic::root_or_quotient,
       .domain_fault = "an inverse root of zero or less"},
      {.name = "reciprocal",
       .operands = 1,
       .infer = infer_real_unary,
       .run = run_unary<ops::reciprocal>,
       .reference = portable(each([](double x) { return 1 / x; })),
       .range = {"x ≠ 0", {1.5, 3e-8}, Result::any},
       .cost = per_element(octaves),
       .examples = one_real(0.001, 100),
       .arithmetic = Arithmetic::root_or_quotient,
       .domain_fault = "a reciprocal of zero"},
      {.name = "divide",
       .operands = 2,
       .infer = infer_real_binary,
       .run = run_binary<ops::divide>,
       .reference = portable(each_pair([](double x, double y) { return x / y; })),
       .range = {"y ≠ 0, and a quotient below 1.7e13", {3, 3e-8}, Result::any},
       .cost = per_element(octaves),
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n, n}), reals({n, n}, 0.001, 20)}}};
           },
       .arithmetic = Arithmetic::root_or_quotient,
       .domain_fault = "a division by zero"},
      {.name = "divide_by_root",
       .operands = {2, {"exponent"}},
       .infer = infer_root_division,
       .run =
           [](const Call& call) {
             return ops::divide_by_root(call.context, call.operands[0], call.operands[1],
                                        exponent_in(call.attributes));
           },
       .reference = portable(root_division_in_double),
       .range = {"y > 0, x below 5e5, and a result below 4,096", {6, 1.2e-4}, Result::any},
       .cost = per_element(octaves),
       .examples =
           [](std::int64_t n) {
             return Examples{
                 {{reals({n, n}), reals({n, n}, 0.001, 100)}, {{{"exponent", {0}}}}},
                 {{reals({2, n}, -1, 1), reals({n}, 0.01, 200)}, {{{"exponent", {-15}}}}}};
           },
       .domain_fault = "an inverse root of zero or less"},
      {.name = "trunc_divide",
       .operands = 2,
       .infer = infer_whole_binary,
       .run = run_binary<ops::trunc_divide>,
       .reference =
           portable(each_pair([](double x, double y) { return (x - std::fmod(x, y)) / y; })),
       .range = {"Integers, with 0 < |y| < 2^59", {}, Result::whole},
       .cost = per_element(octaves),
       .examples =
           [](std::int64_t n) {
             return Examples{{{wholes({n, n}, -1000, 1000), wholes({n, n}, 1, 20)}}};
           },
       .domain_fault = "an integer division by zero"},
      {.name = "pow",
       .operands = 2,
       .infer = infer_real_binary,
       .run = run_binary<ops::pow>,
       .reference = {each_pair(power_of),
                     [](const Step& step) {
                       return std::ranges::all_of(numbers_of(step.operands[1]), is_multiplied);
                     }},
       .range = {"As in C, with |y| < 16,384 and a result that fits",
                 {1.5, 4.1e-6, "1.5 units + (4e-6 + 3e-8·|y|) of the result"},
                 Result::any},
       .cost = per_element(octaves),
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n, n}, 0.1, 20), reals({n, n}, -3, 3)}}};
           },
       .arithmetic = Arithmetic::power,
       .domain_fault = "a power that is not defined"},
  };
}

}  // namespace plan

using namespace plan;

namespace {

/// Beyond it, only numbers near 1 have a power that fits.
constexpr double largest_multiplied_power = 64;

Tensor record_real_pair(std::string_view name, const Tensor& x, const Tensor& y) {
  return record_binary(name, is_floating(y.dtype()) ? x : floating(x), y);
}

Tensor multiplied(const Tensor& x, int times) {
  if (times == 1) return x;
  const Tensor root = multiplied(x, times / 2);
  return times % 2 == 0 ? root * root : root * root * x;
}

/// Null unless `x` is a public constant.
const Array* constant_in(const Tensor& x) {
  const std::optional<Array>& values = TensorAccess::node(x)->attributes.values;
  return values ? &*values : nullptr;
}

}  // namespace

Tensor divide(const Tensor& x, const Tensor& y) {
  const Array* divisor = constant_in(y);
  if (divisor == nullptr) return record_real_pair("divide", x, y);
  std::vector<double> factors = divisor->astype(DType::float64).to_vector<double>();
  require(std::ranges::count(factors, 0.0) == 0, "divide: the divisor is zero");
  // A tensor of factors keeps its precision only relative to the largest.
  if (factors.size() != 1) return record_real_pair("divide", x, y);
  const Tensor dividend = is_floating(y.dtype()) ? x : floating(x);
  return astype(dividend * constant(Array(divisor->shape(), std::vector{1 / factors[0]})),
                common_type(dividend, y));
}

Tensor divide_by_root(const Tensor& x, const Tensor& y, int exponent) {
  const DType dtype = common_type(floating(x), y);
  return record("divide_by_root", {astype(x, dtype), astype(y, dtype)},
                {{{"exponent", {exponent}}}});
}

Tensor trunc_divide(const Tensor& x, const Tensor& y) {
  return record_binary("trunc_divide", x, y);
}

Tensor reciprocal(const Tensor& x) { return record_real("reciprocal", x); }

Tensor sqrt(const Tensor& x) { return record_real("sqrt", x); }

Tensor rsqrt(const Tensor& x) { return record_real("rsqrt", x); }

Tensor pow(const Tensor& x, const Tensor& exponent) { return record_real_pair("pow", x, exponent); }

Tensor pow(const Tensor& x, double exponent) {
  if (std::fabs(exponent) == 0.5) return exponent > 0 ? sqrt(x) : rsqrt(x);
  if (exponent == 0) return broadcast_to(constant(Array::scalar(1).astype(x.dtype())), x.dims());
  const bool stays_whole = !is_floating(x.dtype()) && exponent > 0;
  if (exponent != std::trunc(exponent) ||
      std::fabs(exponent) > (stays_whole ? INT32_MAX : largest_multiplied_power)) {
    return pow(floating(x), constant(Array::scalar(exponent)));
  }
  return multiplied(exponent > 0 ? x : reciprocal(x), static_cast<int>(std::fabs(exponent)));
}

Tensor exp(const Tensor& x) { return record_real("exp", x); }

Tensor log(const Tensor& x) { return record_real("log", x); }

}  // namespace tercet
