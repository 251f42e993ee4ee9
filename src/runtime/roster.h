#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/role.h"
#include "protocols/registry.h"
#include "ring/ring.h"
#include "tercet/plan.h"
#include "tercet/settings.h"

namespace tercet::runtime {

/// Who takes part, and under which settings.
class Roster {
 public:
  /// `names` lists the holders, then the provider if the protocol has one. Refuses settings that
  /// do not go together, and says which do.
  Roster(Settings settings, std::vector<std::string> names);

  /// With the holders "alice", "bob", "carol" and so on, and the provider "provider".
  static Roster with_default_names(Settings settings);

  /// `holders`, `ring_bits` and `frac_bits` are filled in, `protocol` is the protocol's main name,
  /// and `modulus` is in decimal, or empty if it is a power of two. If it `widens`, `range` is the
  /// one in use.
  const Settings& settings() const { return settings_; }
  const std::vector<std::string>& names() const { return names_; }
  const protocols::ProtocolInfo& protocol() const { return *protocol_; }
  /// Of the shares. To let through all that fits a given ring, the guard needs one twice as wide.
  const ring::Ring& ring() const { return ring_; }

  /// True if the range is chosen for each plan, and a run that leaves it is repeated in a wider
  /// one.
  bool widens() const { return level_.has_value(); }
  /// The same, with more fractional bits too.
  bool refines() const { return widens() && !is_precision_given_; }
  /// How many narrower rosters there are.
  int level() const { return level_.value_or(0); }
  /// Nothing if this is the widest.
  std::optional<Roster> wider() const;
  /// This or a wider one. It is the widest if there is none at that `level`.
  Roster at_level(int level) const;
  Roster widest() const { return at_level(std::numeric_limits<int>::max()); }
  /// In the ring that the settings name, for arithmetic whose range follows from public terms.
  Roster without_guard() const;
  /// What a session file must have for this roster, at its first level.
  Settings settings_to_agree_on() const;

  bool is_holder(RoleId role) const { return role.index < settings_.holders; }
  /// So many of the first roles have a part of what a client brings or gets.
  int client_parts() const { return settings_.holders + (protocol_->catches_cheating ? 1 : 0); }

  /// Refuses a name that is not a holder's. `what` says where it stands: "the owner of input x".
  RoleId holder(const std::string& name, const std::string& what) const;

  /// Refuses a recipient who is not a holder.
  std::vector<RoleId> recipients_of(const Plan::Output& output) const;

  /// In plain words: who must not collude.
  std::string trust_statement() const;

 private:
  void choose_ring();
  void take_level(int level);

  Settings settings_;
  std::vector<std::string> names_;
  const protocols::ProtocolInfo* protocol_;
  ring::Ring ring_;
  std::optional<int> level_;
  bool is_precision_given_ = settings_.frac_bits != Settings::usual_frac_bits;
};

std::string_view name_of(ValueRange range);
ValueRange range_named(std::string_view name);

/// This role's side of the roster's protocol. It lasts as long as the mesh, across jobs, so that
/// its random streams never start again.
std::unique_ptr<protocols::Protocol> start_protocol(const Roster& roster, net::Mesh& mesh);

/// The same on any links. With `stored`, they need not reach the provider.
std::unique_ptr<protocols::Protocol> start_protocol(const Roster& roster,
                                                    const provider::Links& links,
                                                    provider::Material* stored = nullptr);

/// Refuses a protocol that does not exist, and lists those that do.
bool has_provider(const std::string& protocol);

}  // namespace tercet::runtime
