#include "protocols/beaver/beaver.h"

#include "protocols/beaver/any_modulus.h"
#include "protocols/common/additive.h"
#include "protocols/common/tree_comparator.h"

namespace tercet::protocols {

std::unique_ptr<Protocol> start_beaver(const Setup& setup) {
  if (setup.ring.kind() == Ring::Kind::any_modulus) return start_beaver_modulo(setup);
  return std::make_unique<Additive>(setup, make_tree_comparator());
}

}  // namespace tercet::protocols
