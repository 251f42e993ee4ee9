#include "protocols/registry.h"

#include <array>
#include <string>

#include "base/require.h"
#include "protocols/beaver/beaver.h"
#include "protocols/clear/plain.h"
#include "protocols/fss/fss.h"
#include "protocols/replicated/replicated.h"
#include "protocols/snn/snn.h"

namespace tercet::protocols {
namespace {

constexpr std::array table{
    ProtocolInfo{.name = "beaver",
                 .fewest_holders = 2,
                 .most_holders = 32,
                 .provider = Provider::deals,
                 .widest_ring = Ring::widest,
                 .takes_any_modulus = true,
                 .start = start_beaver},
    ProtocolInfo{.name = "snn",
                 .fewest_holders = 2,
                 .most_holders = 2,
                 .provider = Provider::helps,
                 .widest_ring = 128,
                 .start = start_snn},
    ProtocolInfo{.name = "fss",
                 .fewest_holders = 2,
                 .most_holders = 2,
                 .provider = Provider::deals,
                 .widest_ring = 128,
                 .start = start_fss},
    ProtocolInfo{.name = "replicated",
                 .other_name = "falcon",
                 .fewest_holders = 3,
                 .most_holders = 3,
                 .provider = Provider::none,
                 .widest_ring = 128,
                 .start = start_replicated},
    ProtocolInfo{.name = "plain",
                 .fewest_holders = 2,
                 .most_holders = 32,
                 .provider = Provider::none,
                 .widest_ring = Ring::widest,
                 .is_private = false,
                 .start = start_plain},
};

std::string describe(const ProtocolInfo& info) {
  const std::string holders = info.fewest_holders == info.most_holders
                                  ? std::to_string(info.most_holders)
                                  : fmt::format("{} to {}", info.fewest_holders, info.most_holders);
  return fmt::format("\n  {:<11} {} holders{}; rings of {} to {} bits{}{}", info.name, holders,
                     info.has_provider() ? " and a provider" : "", narrowest_ring, info.widest_ring,
                     info.takes_any_modulus ? ", or any modulus" : "",
                     info.is_private ? "" : "; no protection");
}

}  // namespace

bool ProtocolInfo::takes(const Ring& ring) const {
  if (ring.kind() == Ring::Kind::any_modulus) return takes_any_modulus;
  return ring.width() >= narrowest_ring && ring.width() <= widest_ring;
}

std::span<const ProtocolInfo> all_protocols() { return table; }

const ProtocolInfo& protocol_named(std::string_view name) {
  for (const ProtocolInfo& info : table) {
    if (info.name == name || (!name.empty() && info.other_name == name)) return info;
  }
  refuse_combination(fmt::format("there is no protocol \"{}\"", name));
}

void require_combination(const ProtocolInfo& info, const Ring& ring, int holders) {
  if (holders == 1) refuse_combination("one holder alone would see everything");
  if (holders < info.fewest_holders || holders > info.most_holders) {
    refuse_combination(fmt::format("{} does not run with {} holders", info.name, holders));
  }
  if (!info.takes(ring))
    refuse_combination(fmt::format("{} does not run in {}", info.name, ring.name()));
}

void refuse_combination(std::string_view what) {
  std::string choices;
  for (const ProtocolInfo& info : table) choices += describe(info);
  refuse("{}. These go together:{}", what, choices);
}

}  // namespace tercet::protocols
