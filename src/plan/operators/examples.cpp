#include "plan/operators/examples.h"

namespace tercet::plan {

Rule<Examples(std::int64_t)> one_real(double low, double high, const Attributes& attributes) {
  return [=](std::int64_t n) { return Examples{{{reals({n, n}, low, high)}, attributes}}; };
}

Rule<Examples(std::int64_t)> one_number(const Attributes& attributes) {
  return [=](std::int64_t n) {
    return Examples{{{reals({n, n})}, attributes}, {{wholes({n, n}, -3, 3)}, attributes}};
  };
}

Examples two_numbers(std::int64_t size) {
  return {{{reals({size, size}), reals({size, size})}},
          {{wholes({size, 1}, -3, 3), wholes({size}, -3, 3)}}};
}

}  // namespace tercet::plan
