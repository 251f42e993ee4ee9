#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "committee/session_file.h"
#include "net/mesh.h"
#include "tercet/shape.h"

namespace tercet::committee {

/// This program's version, as "1.2.3".
std::string_view program_version();

/// Something public that all roles must agree on.
struct Term {
  std::string subject;
  /// An empty one is not sent, and is "none" in messages.
  std::string value;
  /// What to do if it differs.
  std::string_view mend = "Give every role the same plan and session file.";
};

/// The versions, the plan, the settings, and the roles with their kinds and keys. Addresses and
/// timeouts are not among them, since they may differ from site to site.
std::vector<Term> terms_of(const SessionFile& session, const std::string& plan_sha256);

/// Sends `own` to every other role, and returns all roles' texts in their order. The others' are at
/// most `most` bytes long, and otherwise unchecked.
std::vector<std::string> swap_texts(net::Mesh& mesh, std::string_view own, std::size_t most);

/// Compares `terms` with those of every other role, and returns the open sizes that any role's
/// inputs show. If anything differs, every role throws `Failure::refused` and says what, and
/// between whom. When it returns, no message of the handshake is still under way.
Sizes shake_hands(net::Mesh& mesh, const std::vector<Term>& terms, const Sizes& sizes = {});

}  // namespace tercet::committee
