#pragma once

#include <memory>
#include <string>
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

  /// `holders` is filled in, `protocol` is the protocol's main name, and `modulus` is in decimal,
  /// or empty if it is a power of two.
  const Settings& settings() const { return settings_; }
  const std::vector<std::string>& names() const { return names_; }
  const protocols::ProtocolInfo& protocol() const { return *protocol_; }
  const ring::Ring& ring() const { return ring_; }
  bool is_holder(RoleId role) const { return role.index < settings_.holders; }

  /// Refuses a name that is not a holder's. `what` says where it stands: "the owner of input x".
  RoleId holder(const std::string& name, const std::string& what) const;

  /// Refuses a recipient who is not a holder.
  std::vector<RoleId> recipients_of(const Plan::Output& output) const;

  /// In plain words: who must not collude.
  std::string trust_statement() const;

 private:
  Settings settings_;
  std::vector<std::string> names_;
  const protocols::ProtocolInfo* protocol_;
  ring::Ring ring_;
};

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
