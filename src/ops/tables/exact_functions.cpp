#include "ops/tables/exact_functions.h"

namespace tercet::ops::tables {
namespace {

/// By a series whose terms are all positive. Needs x >= 0.
Real error_function(const Real& x) {
  Real sum = 0, term = x;
  for (int n = 3; term > ldexp(sum, -160); n += 2) {
    sum += term;
    term *= 2 * x * x / n;
  }
  return 2 * sum * exp(-x * x) / sqrt(pi());
}

Real logistic(const Real& x) { return 1 / (1 + exp(-x)); }

}  // namespace

Half half_of(Curve curve) {
  switch (curve) {
    case Curve::sigmoid:
      return {logistic, 1, -1, 1};
    case Curve::tanh:
      return {[](const Real& x) { return 2 * logistic(2 * x) - 1; }, 1, -1};
    case Curve::erf:
      return {error_function, 1, -1};
    case Curve::gelu:
      return {[](const Real& x) { return x * (error_function(x / sqrt(Real(2))) - 1) / 2; }, 0, 1};
    case Curve::gelu_tanh:
      return {[](const Real& x) {
                return -x * logistic(-sqrt(8 / pi()) * (x + x * x * x * 44715 / 1000000));
              },
              0, 1};
    case Curve::silu:
      return {[](const Real& x) { return -x * logistic(-x); }, 0, 1};
    case Curve::softplus:
      return {[](const Real& x) { return log(1 + exp(-x)); }, 0, 1};
    case Curve::sin:
      return {[](const Real& x) { return sin(x * pi() / 4); }, 0, -1};
    case Curve::cos:
      return {[](const Real& x) { return cos(x * pi() / 4); }, 0, 1};
    default:
      return {[](const Real& x) { return exp(-x); }, 0, 1};
  }
}

Real of_mantissa(Mantissa function, const Real& m) {
  return function == Mantissa::log ? log(m) : pow(sqrt(m), static_cast<int>(function));
}

}  // namespace tercet::ops::tables
