#include "protocols/beaver/any_modulus.h"
#include "protocols/common/additive.h"
#include "protocols/common/tree_comparator.h"
#include "protocols/info.h"

namespace tercet::protocols {
namespace {

std::unique_ptr<Protocol> start_beaver(const Setup& setup) {
  if (setup.ring.kind() == Ring::Kind::any_modulus) return start_beaver_modulo(setup);
  return std::make_unique<Additive>(setup, make_tree_comparator());
}

}  // namespace

/// Additive shares among any number of holders, with a provider that only deals. Comparisons are
/// dealt tables and a tree of ANDs.
ProtocolInfo beaver_info() {
  return {.name = "beaver",
          .fewest_holders = 2,
          .most_holders = 32,
          .provider = Provider::deals,
          .collusion = Collusion::all_holders,
          .widest_ring = Ring::widest,
          .takes_any_modulus = true,
          .memory = {.share = 1, .comparison = 5.4, .operand = 2.5, .curve = 35},
          .time = {.holder_byte = 3.4, .provider_byte = 3.4, .multiply_add = 0.25},
          .start = start_beaver,
          .split = split_into_sum,
          .join = join_sum};
}

}  // namespace tercet::protocols
