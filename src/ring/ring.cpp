#include "ring/ring.h"

#include "base/require.h"
#include "base/shapes.h"

namespace tercet::ring {

Ring Ring::bits(int width) {
  ensure(width >= 1 && width <= 2 * widest, "a ring is too wide or too narrow");
  return {Kind::power_of_two, width};
}

Ring Ring::small(int modulus) {
  ensure(modulus >= 2 && modulus < 128, "a small modulus is from 2 to 127");
  Ring ring(Kind::small_modulus, 8);
  ring.modulus_ = std::make_shared<const std::vector<std::uint64_t>>(1, modulus);
  return ring;
}

std::size_t Ring::word_size() const {
  if (kind_ == Kind::small_modulus) return 1;
  return width_ <= 32 && kind_ != Kind::any_modulus ? 4 : 8 * divide_up(width_, 64);
}

std::string Ring::name() const {
  return modulus_ ? "the ring modulo " + size_in_decimal() : fmt::format("the {}-bit ring", width_);
}

bool operator==(const Ring& x, const Ring& y) {
  return x.kind_ == y.kind_ && x.width_ == y.width_ &&
         (x.modulus_ == y.modulus_ || *x.modulus_ == *y.modulus_);
}

}  // namespace tercet::ring
