#include "plan/folding.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/dtype.h"

namespace tercet::plan {
namespace {

double whole_power(double base, double exponent) {
  if (exponent < 0 || exponent > 0x1p53 || exponent != std::trunc(exponent)) return NAN;
  double power = 1;
  for (auto left = static_cast<std::int64_t>(exponent); left > 0; left /= 2, base *= base) {
    if (left % 2 == 1) power *= base;
  }
  return power;
}

const std::map<std::string_view, double (*)(double, double)>& rules() {
  static const std::map<std::string_view, double (*)(double, double)> all{
      {"add", [](double x, double y) { return x + y; }},
      {"subtract", [](double x, double y) { return x - y; }},
      {"multiply", [](double x, double y) { return x * y; }},
      {"divide", [](double x, double y) { return x / y; }},
      {"pow", whole_power}};
  return all;
}

}  // namespace

std::optional<Array> fold(std::string_view name, const Call& call) {
  if (!is_floating(call.dtype) || !std::ranges::all_of(call.operands, &ops::Value::is_public))
    return std::nullopt;
  const auto rule = rules().find(name);
  if (rule == rules().end()) return std::nullopt;
  const auto numbers = [&](const ops::Value& x) {
    return Gather(x.shape()).broadcast_to(call.shape).apply(x.clear()).to_vector<double>();
  };
  std::vector<double> results = numbers(call.operands[0]);
  std::ranges::transform(results, numbers(call.operands[1]), results.begin(), rule->second);
  if (!std::ranges::all_of(results, [](double x) { return std::isfinite(x); })) return std::nullopt;
  return Array(call.shape, results);
}

}  // namespace tercet::plan
