#include "ring/ring.h"

#include "base/require.h"

namespace tercet::ring {

Ring Ring::bits(int width) {
  ensure(width >= 1 && width <= 128, "a ring has 1 to 128 bits");
  return {Kind::power_of_two, width};
}

std::string Ring::name() const { return fmt::format("the {}-bit ring", width_); }

}  // namespace tercet::ring
