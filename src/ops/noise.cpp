#include "ops/noise.h"

#include <cmath>

#include "base/shapes.h"
#include "crypto/noise.h"

namespace tercet::ops {

Secret noise(const Context& context, const Shape& shape, Noise kind, double scale) {
  constexpr double most_holders = 32;
  const int width = std::ilogb(most_holders * crypto::noise_reach * (scale + 1)) + 2;
  require_room(context, width, "noise of this scale");
  const auto draw = kind == Noise::laplace ? crypto::discrete_laplace : crypto::discrete_gaussian;
  return {context.protocol.sum_of_draws(
              shape,
              [&] {
                return encode(context, Array(shape, draw(scale, element_count(shape))), 0, "noise");
              }),
          0, 0, width};
}

}  // namespace tercet::ops
