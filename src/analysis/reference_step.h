#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "base/gather.h"
#include "plan/program.h"
#include "tercet/array.h"

// What the operators in double precision have in common.

namespace tercet::measure::reference {

using Numbers = std::vector<double>;
using Run = std::span<const double>;

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// The elements of a float64 array, for as long as it lives.
inline Run numbers_of(const Array& x) {
  return {reinterpret_cast<const double*>(x.bytes().data()), x.bytes().size() / sizeof(double)};
}

inline Array broadcast(const Array& x, const Shape& shape) {
  return x.shape() == shape ? x : Gather(x.shape()).broadcast_to(shape).apply(x);
}

/// NaN if either is.
inline double larger(double x, double y) { return x > y || std::isnan(x) ? x : y; }
inline double smaller(double x, double y) { return -larger(-x, -y); }

/// One instruction, with its operands in float64. Its shapes have passed the plan's rules.
struct Step {
  std::vector<Array> operands;
  const plan::Attributes& attributes;
  DType dtype;
  Shape shape;
  /// 0 if the operands are integers, whose ties are settled by rule.
  double tie_margin;

  const Array& x() const { return operands[0]; }
  const Shape& list(std::string_view name) const { return attributes.list(name); }
  std::int64_t number(std::string_view name) const { return attributes.number(name); }
  Gather source() const { return Gather(x().shape()); }
  Array result(const Numbers& numbers) const { return {shape, numbers}; }

  /// True if fixed point may rightly put the two in either order.
  bool is_tie(double x, double y) const { return std::abs(x - y) < tie_margin * (1 + std::abs(x)); }
};

/// By the operator's name in a plan.
using Rules = std::map<std::string_view, Array (*)(const Step&)>;

Rules elementwise_rules();
/// Reductions, and all else that works along axes.
Rules axis_rules();
/// Products and sliding windows.
Rules layer_rules();
Rules move_rules();

}  // namespace tercet::measure::reference
