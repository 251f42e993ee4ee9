#include "session/roster.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/require.h"
#include "protocols/registry.h"

namespace tercet::session {
namespace {

constexpr int smallest_ring = 8;
constexpr int largest_ring = 64;

void require_holders(const protocols::Module& module, int holders) {
  require(holders >= module.fewest_holders && holders <= module.most_holders,
          "{} takes {} to {} holders, not {}{}", module.name, module.fewest_holders,
          module.most_holders, holders,
          holders == 1 ? ": one holder alone would see everything" : "");
}

}  // namespace

Roster::Roster(Settings settings, std::vector<std::string> names)
    : settings_(std::move(settings)), names_(std::move(names)) {
  const protocols::Module& module = protocols::module_named(settings_.protocol);
  const int holders = static_cast<int>(names_.size()) - (module.has_provider ? 1 : 0);
  require_holders(module, holders);
  require(settings_.holders == 0 || settings_.holders == holders,
          "{} holders were asked for, but {} are named", settings_.holders, holders);
  require(std::set(names_.begin(), names_.end()).size() == names_.size(),
          "two roles have the same name");
  require(settings_.ring_bits >= smallest_ring && settings_.ring_bits <= largest_ring,
          "this version has rings of {} to {} bits, not {}", smallest_ring, largest_ring,
          settings_.ring_bits);
  require(settings_.frac_bits >= 0 && settings_.frac_bits <= largest_ring,
          "{} fractional bits are not possible; a quarter of the ring, --frac-bits {}, is usual",
          settings_.frac_bits, settings_.ring_bits / 4);
  settings_.protocol = module.name;
  settings_.holders = holders;
}

Roster Roster::with_default_names(Settings settings) {
  constexpr std::array usual{"alice", "bob", "carol", "dave", "erin"};
  const protocols::Module& module = protocols::module_named(settings.protocol);
  if (settings.holders == 0) settings.holders = module.fewest_holders;
  require_holders(module, settings.holders);
  std::vector<std::string> names;
  for (int i = 0; i < settings.holders; ++i) {
    names.push_back(i < std::ssize(usual) ? usual.at(i) : fmt::format("holder{}", i + 1));
  }
  if (module.has_provider) names.emplace_back("provider");
  return {std::move(settings), std::move(names)};
}

RoleId Roster::holder(const std::string& name, const std::string& what) const {
  const std::span holders = std::span(names_).first(settings_.holders);
  const auto found = std::ranges::find(holders, name);
  require(found != holders.end(), "{} is \"{}\", {}; name one of the holders: {}", what, name,
          name == names_.back() ? "the provider, which must never see data"
                                : "who is not in the session",
          fmt::join(holders, ", "));
  return {static_cast<int>(found - holders.begin())};
}

std::string Roster::trust_statement() const {
  const std::span holders = std::span(names_).first(settings_.holders);
  if (!protocols::module_named(settings_.protocol).is_private) {
    return fmt::format("Nothing is secret: under {}, {} sees every input and output.",
                       settings_.protocol, holders[0]);
  }
  const std::string among_holders =
      holders.size() == 2 ? fmt::format("{} and {} must not collude", holders[0], holders[1])
                          : fmt::format("{} must not all collude", fmt::join(holders, ", "));
  return fmt::format("{}, and {} must not collude with any holder.", among_holders, names_.back());
}

bool has_provider(const std::string& protocol) {
  return protocols::module_named(protocol).has_provider;
}

}  // namespace tercet::session
