#include "ops/noise.h"

#include <cmath>

#include "base/shapes.h"
#include "crypto/noise.h"

namespace tercet::ops {

Secret noise(const Context& context, const Shape& shape, Noise kind, double scale) {
  constexpr int most_holders = 32;
  const int own_width = std::ilogb(crypto::noise_reach * (scale + 1)) + 2;
  const int width = own_width + growth_of(most_holders - 1);
  require_room(context, width, "noise of this scale");
  const auto draw = kind == Noise::laplace ? crypto::discrete_laplace : crypto::discrete_gaussian;
  return {context.protocol.sum_of_draws(
              shape, own_width,
              [&] {
                return encode(context, Array(shape, draw(scale, element_count(shape))), 0, "noise");
              }),
          0, 0, width};
}

}  // namespace tercet::ops
