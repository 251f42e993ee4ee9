#include "protocols/registry.h"

#include <array>
#include <string>

#include "base/require.h"
#include "protocols/beaver/beaver.h"
#include "protocols/fss/fss.h"
#include "protocols/plain/plain.h"
#include "protocols/replicated/replicated.h"
#include "protocols/snn/snn.h"

namespace tercet::protocols {
namespace {

constexpr std::array table{
    Module{.name = "beaver",
           .fewest_holders = 2,
           .most_holders = 32,
           .provider = Provider::deals,
           .widest_ring = Ring::widest,
           .takes_any_modulus = true,
           .start = start_beaver},
    Module{.name = "snn",
           .fewest_holders = 2,
           .most_holders = 2,
           .provider = Provider::helps,
           .widest_ring = 128,
           .start = start_snn},
    Module{.name = "fss",
           .fewest_holders = 2,
           .most_holders = 2,
           .provider = Provider::deals,
           .widest_ring = 128,
           .start = start_fss},
    Module{.name = "replicated",
           .other_name = "falcon",
           .fewest_holders = 3,
           .most_holders = 3,
           .provider = Provider::none,
           .widest_ring = 128,
           .start = start_replicated},
    Module{.name = "plain",
           .fewest_holders = 2,
           .most_holders = 32,
           .provider = Provider::none,
           .widest_ring = Ring::widest,
           .is_private = false,
           .start = start_plain},
};

std::string describe(const Module& module) {
  const std::string holders =
      module.fewest_holders == module.most_holders
          ? std::to_string(module.most_holders)
          : fmt::format("{} to {}", module.fewest_holders, module.most_holders);
  return fmt::format("\n  {:<11} {} holders{}; rings of {} to {} bits{}{}", module.name, holders,
                     module.has_provider() ? " and a provider" : "", narrowest_ring,
                     module.widest_ring, module.takes_any_modulus ? ", or any modulus" : "",
                     module.is_private ? "" : "; no protection");
}

}  // namespace

bool Module::takes(const Ring& ring) const {
  if (ring.kind() == Ring::Kind::any_modulus) return takes_any_modulus;
  return ring.width() >= narrowest_ring && ring.width() <= widest_ring;
}

std::span<const Module> modules() { return table; }

const Module& module_named(std::string_view name) {
  for (const Module& module : table) {
    if (module.name == name || (!name.empty() && module.other_name == name)) return module;
  }
  refuse_combination(fmt::format("there is no protocol \"{}\"", name));
}

void require_combination(const Module& module, const Ring& ring, int holders) {
  if (holders == 1) refuse_combination("one holder alone would see everything");
  if (holders < module.fewest_holders || holders > module.most_holders) {
    refuse_combination(fmt::format("{} does not run with {} holders", module.name, holders));
  }
  if (!module.takes(ring))
    refuse_combination(fmt::format("{} does not run in {}", module.name, ring.name()));
}

void refuse_combination(std::string_view what) {
  std::string choices;
  for (const Module& module : table) choices += describe(module);
  refuse("{}. These go together:{}", what, choices);
}

}  // namespace tercet::protocols
