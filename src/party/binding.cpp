#include "party/binding.h"

#include <fmt/format.h>

#include "base/require.h"
#include "base/text.h"
#include "crypto/sha256.h"
#include "protocols/registry.h"

namespace tercet::party {

provider::StoreTerms binding_of(const committee::SessionFile& session, RoleId holder,
                                const Plan& plan) {
  const Settings& settings = session.roster.settings();
  provider::StoreTerms terms = {
      {"holder", session.members[holder.index].name},
      {"plan", plan.sha256()},
      {"protocol", settings.protocol},
      {"modulus",
       settings.modulus.empty() ? fmt::format("2^{}", settings.ring_bits) : settings.modulus},
      {"fractional bits", std::to_string(settings.frac_bits)},
      {"rounding", std::string(committee::name_of(settings.rounding))},
      {"number of holders", std::to_string(settings.holders)},
  };
  if (settings.guard) terms[guard_subject] = "on";
  if (settings.max_abs > 0) terms[max_abs_subject] = fmt::to_string(settings.max_abs);
  for (int number = 1; const net::Member& member : session.members) {
    terms[fmt::format("role {}", number++)] = member.name + " " + member.key.to_string();
  }
  return terms;
}

Need need_of(const runtime::Roster& roster, const Plan& plan, std::int64_t batch) {
  return {batch_subject, std::to_string(batch), runtime::blank_run_of(roster, plan, batch)};
}

Need need_of(const runtime::Roster& roster, const training::Step& step, const Schedule& schedule,
             training::StepRange range) {
  return {steps_subject, fmt::format("{}-{}", range.done + 1, range.last),
          training::blank_run_of(roster, step, schedule, range)};
}

std::string recipe_of(const std::vector<std::vector<provider::Envelope>>& dealt) {
  std::string text;
  for (const std::vector<provider::Envelope>& records : dealt) {
    for (const provider::Envelope& record : records) {
      text += fmt::format("{}:{} ", record.size, record.label);
    }
    text += '\n';
  }
  return crypto::sha256_hex(text);
}

void require_offline_phase(const runtime::Roster& roster) {
  require(!roster.widens(),
          "stored material fits one range, and the session's is \"automatic\"; choose \"wide\" or "
          "\"network\"");
  const protocols::ProtocolInfo& chosen = roster.protocol();
  if (chosen.provider == protocols::Provider::deals) return;
  const std::vector<std::string> others =
      protocols::protocol_names([](const protocols::ProtocolInfo& info) {
        return info.provider == protocols::Provider::deals;
      });
  refuse("the protocol {} has no stored material, since {}; {} have it", chosen.name,
         chosen.has_provider() ? "its provider takes part in the computation and must be online"
                               : "it has no provider and needs nothing dealt",
         in_words(others));
}

}  // namespace tercet::party
