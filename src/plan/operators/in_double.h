#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "base/matrices.h"
#include "plan/operator.h"

// What the operators' references have in common.

namespace tercet::plan {

using Numbers = std::vector<double>;
using Run = std::span<const double>;
using Target = std::span<double>;

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

inline Reference portable(Rule<Results<Array>(const Step&)> compute) {
  return {std::move(compute), [](const Step& /*step*/) { return true; }};
}

/// Its last bits depend on the machine's mathematical library.
inline Reference from_libm(Rule<Results<Array>(const Step&)> compute) {
  return {std::move(compute), [](const Step& /*step*/) { return false; }};
}

Array broadcast(const Array& x, const Shape& shape);

/// NaN if either is.
inline double larger(double x, double y) { return x > y || std::isnan(x) ? x : y; }
inline double smaller(double x, double y) { return -larger(-x, -y); }

double sum_of(Run run);
double mean_of(Run run);
double max_of(Run run);
double min_of(Run run);

/// `function` of each element, or of each pair of elements. NaN gives NaN.
Array map(const Step& step, const std::function<double(double)>& function);
Array combine(const Step& step, const std::function<double(double, double)>& function);

inline Rule<Results<Array>(const Step&)> each(double (*function)(double)) {
  return [function](const Step& step) { return map(step, function); };
}

inline Rule<Results<Array>(const Step&)> each_pair(double (*function)(double, double)) {
  return [function](const Step& step) { return combine(step, function); };
}

/// Calls `fill` with each run of elements along `axes`, and with the result's run at that place.
/// `shape` is the result's, with all axes kept.
Array along(const Step& step, const Shape& axes, const Shape& shape,
            const std::function<void(Run, Target)>& fill);

}  // namespace tercet::plan
