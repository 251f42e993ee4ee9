#include "runtime/roster.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/require.h"
#include "base/text.h"

namespace tercet::runtime {
namespace {

struct Level {
  ValueRange range;
  int ring_bits, frac_bits;
};

/// The last has so much room that a network's bounds do for any plan.
constexpr std::array levels{Level{ValueRange::network, 64, 16}, Level{ValueRange::wide, 128, 32},
                            Level{ValueRange::network, 256, 64}};
/// With fewer bits beside a product's fraction, a run is not worth trying.
constexpr int fewest_whole_bits = 24;

const Level& usual_for(const Settings& settings) {
  return levels.at(settings.range == ValueRange::wide ? 1 : 0);
}

/// The one that the settings name.
ring::Ring ring_of(const Settings& settings) {
  if (!settings.modulus.empty()) {
    require(settings.ring_bits == 0 || settings.ring_bits == levels[0].ring_bits,
            "give a ring or a modulus, not both");
    require(settings.range == ValueRange::automatic, "give a range or a modulus, not both");
    return ring::Ring::modulo(settings.modulus);
  }
  if (settings.ring_bits == 0) return ring::Ring::bits(usual_for(settings).ring_bits);
  if (settings.ring_bits < 1 || settings.ring_bits > ring::Ring::widest) {
    protocols::refuse_combination(fmt::format("there is no ring of {} bits", settings.ring_bits));
  }
  return ring::Ring::bits(settings.ring_bits);
}

}  // namespace

Roster::Roster(Settings settings, std::vector<std::string> names)
    : settings_(std::move(settings)),
      names_(std::move(names)),
      protocol_(&protocols::protocol_named(settings_.protocol)),
      ring_(ring_of(settings_)) {
  const int holders = static_cast<int>(names_.size()) - (protocol_->has_provider() ? 1 : 0);
  require_combination(*protocol_, ring_, holders);
  require(settings_.holders == 0 || settings_.holders == holders,
          "{} holders were asked for, but {} are named", settings_.holders, holders);
  require(std::set(names_.begin(), names_.end()).size() == names_.size(),
          "two roles have the same name");
  if (!is_precision_given_) settings_.frac_bits = usual_for(settings_).frac_bits;
  require(settings_.frac_bits >= 0 && settings_.frac_bits <= ring::Ring::widest / 2,
          "{} fractional bits are not possible; a quarter of the ring, --frac-bits {}, is usual",
          settings_.frac_bits, ring_.width() / 4);
  require(settings_.max_abs >= 0 && std::isfinite(settings_.max_abs),
          "--max-abs must be a positive number, such as the one that `tercet check` suggests");
  settings_.protocol = protocol_->name;
  settings_.holders = holders;
  choose_ring();
}

void Roster::choose_ring() {
  const bool is_named = settings_.ring_bits != 0 || !settings_.modulus.empty();
  const bool has_modulus = ring_.kind() == ring::Ring::Kind::any_modulus;
  settings_.modulus = has_modulus ? ring_.size_in_decimal() : "";
  settings_.ring_bits = has_modulus ? levels[0].ring_bits : ring_.width();
  if (has_modulus || !settings_.guard || settings_.range != ValueRange::automatic) return;
  if (is_named) {
    ring_ = ring::Ring::bits(std::min(2 * ring_.width(), ring::Ring::widest));
    return;
  }
  take_level(0);
  while (settings_.ring_bits < 2 * settings_.frac_bits + fewest_whole_bits && wider())
    take_level(level() + 1);
}

void Roster::take_level(int level) {
  level_ = level;
  settings_.range = levels.at(level).range;
  settings_.ring_bits = levels.at(level).ring_bits;
  if (!is_precision_given_) settings_.frac_bits = levels.at(level).frac_bits;
  ring_ = ring::Ring::bits(settings_.ring_bits);
}

std::optional<Roster> Roster::wider() const {
  if (!widens() || level() + 1 == std::ssize(levels)) return std::nullopt;
  return at_level(level() + 1);
}

Roster Roster::at_level(int level) const {
  Roster roster = *this;
  if (widens()) roster.take_level(std::clamp<int>(level, this->level(), std::ssize(levels) - 1));
  return roster;
}

Roster Roster::without_guard() const {
  Settings settings = settings_;
  settings.guard = false;
  return {std::move(settings), names_};
}

Settings Roster::settings_to_agree_on() const {
  Settings settings = settings_;
  if (!widens()) return settings;
  settings.range = ValueRange::automatic;
  settings.ring_bits = 0;
  if (!is_precision_given_) settings.frac_bits = Settings::usual_frac_bits;
  return settings;
}

Roster Roster::with_default_names(Settings settings) {
  constexpr std::array usual{"alice", "bob", "carol", "dave", "erin"};
  const protocols::ProtocolInfo& protocol = protocols::protocol_named(settings.protocol);
  if (settings.holders == 0) settings.holders = protocol.fewest_holders;
  require_combination(protocol, ring_of(settings), settings.holders);
  std::vector<std::string> names;
  names.reserve(settings.holders + 1);
  for (int i = 0; i < settings.holders; ++i) {
    names.push_back(i < std::ssize(usual) ? usual.at(i) : fmt::format("holder{}", i + 1));
  }
  if (protocol.has_provider()) names.emplace_back("provider");
  return {std::move(settings), std::move(names)};
}

RoleId Roster::holder(const std::string& name, const std::string& what) const {
  const std::span holders = std::span(names_).first(settings_.holders);
  const auto found = std::ranges::find(holders, name);
  require(found != holders.end(), "{} is \"{}\", {}; name one of the holders: {}", what, name,
          protocol_->has_provider() && name == names_.back()
              ? "the provider, which must never see data"
              : "who is not in the session",
          fmt::join(holders, ", "));
  return {static_cast<int>(found - holders.begin())};
}

std::vector<RoleId> Roster::recipients_of(const Plan::Output& output) const {
  std::vector<RoleId> recipients;
  recipients.reserve(output.recipients.size());
  for (const std::string& name : output.recipients)
    recipients.push_back(holder(name, fmt::format("a recipient of output \"{}\"", output.name)));
  return recipients;
}

std::string Roster::trust_statement() const {
  const std::span holders = std::span(names_).first(settings_.holders);
  if (!protocol_->is_private()) {
    return fmt::format("Nothing is secret: under {}, {} sees every input and output.",
                       settings_.protocol, holders[0]);
  }
  if (protocol_->collusion == protocols::Collusion::any_two_holders)
    return fmt::format("No two of {} may collude.", fmt::join(holders, ", "));
  const std::string among_holders =
      holders.size() == 2 ? fmt::format("{} and {} must not collude", holders[0], holders[1])
                          : fmt::format("{} must not all collude", fmt::join(holders, ", "));
  if (!protocol_->has_provider()) return among_holders + '.';
  if (protocol_->catches_cheating) {
    return fmt::format(
        "{}, and {} must be honest and collude with no holder. A holder who cheats is caught.",
        among_holders, names_.back());
  }
  return fmt::format("{}, and {} must not collude with any holder.", among_holders, names_.back());
}

std::string_view name_of(ValueRange range) {
  return range == ValueRange::automatic ? "automatic"
         : range == ValueRange::network ? "network"
                                        : "wide";
}

ValueRange range_named(std::string_view name) {
  for (const ValueRange range : {ValueRange::automatic, ValueRange::network, ValueRange::wide}) {
    if (name == name_of(range)) return range;
  }
  refuse(R"(the range must be "wide", "network" or "automatic", not "{}")", printable(name, 40));
}

std::unique_ptr<protocols::Protocol> start_protocol(const Roster& roster, net::Mesh& mesh) {
  return start_protocol(roster, provider::Links(mesh));
}

std::unique_ptr<protocols::Protocol> start_protocol(const Roster& roster,
                                                    const provider::Links& links,
                                                    provider::Material* stored) {
  return roster.protocol().start({links, roster.ring(), roster.settings().holders, stored});
}

bool has_provider(const std::string& protocol) {
  return protocols::protocol_named(protocol).has_provider();
}

}  // namespace tercet::runtime
