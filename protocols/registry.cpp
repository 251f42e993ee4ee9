#include "protocols/registry.h"

#include <array>
#include <string>

#include "base/require.h"

// The registry. For each NAME, a folder beside this file defines `ProtocolInfo NAME_info()`.
// `plain` stays last.
// clang-format off
#define TERCET_PROTOCOLS(each) \
  each(beaver) \
  each(snn) \
  each(fss) \
  each(replicated) \
  each(spdz2k) \
  each(plain)
// clang-format on

namespace tercet::protocols {

#define TERCET_DECLARE(name) ProtocolInfo name##_info();
TERCET_PROTOCOLS(TERCET_DECLARE)

std::span<const ProtocolInfo> all_protocols() {
#define TERCET_CALL(name) name##_info(),
  static const std::array all{TERCET_PROTOCOLS(TERCET_CALL)};
  return all;
}

std::vector<std::string> protocol_names(const std::function<bool(const ProtocolInfo&)>& chosen) {
  std::vector<std::string> names;
  for (const ProtocolInfo& info : all_protocols()) {
    if (!chosen || chosen(info)) names.emplace_back(info.name);
  }
  return names;
}

std::string describe(const ProtocolInfo& info) {
  const std::string holders = info.fewest_holders == info.most_holders
                                  ? std::to_string(info.most_holders)
                                  : fmt::format("{} to {}", info.fewest_holders, info.most_holders);
  return fmt::format("{:<11} {} holders{}; rings of {} to {} bits{}{}", info.name, holders,
                     info.has_provider() ? " and a provider" : "", narrowest_ring, info.widest_ring,
                     info.takes_any_modulus ? ", or any modulus" : "",
                     info.catches_cheating ? "; catches a cheater"
                     : info.is_private()   ? ""
                                           : "; no protection");
}

const ProtocolInfo& protocol_named(std::string_view name) {
  for (const ProtocolInfo& info : all_protocols()) {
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
  for (const ProtocolInfo& info : all_protocols()) choices += "\n  " + describe(info);
  refuse("{}. These go together:{}", what, choices);
}

}  // namespace tercet::protocols
