#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "committee/session_file.h"
#include "crypto/identity.h"
#include "net/connect/address.h"
#include "runtime/roster.h"

namespace tercet::committee {

constexpr std::string_view key_placeholder = "PUBLIC-KEY";
constexpr std::string_view address_placeholder = "HOST:PORT";

/// What is known so far about one role. The rest is written as placeholders.
struct RoleDraft {
  std::optional<crypto::PublicKey> key = {};
  std::optional<net::Address> address = {};
  std::optional<net::Address> listen = {};
  /// The role has no address, and needs no placeholder for one.
  bool dial_only = false;
};

/// The text of a session file, with comments. `roles` are in the order of the roster.
std::string session_text(const runtime::Roster& roster, const std::vector<RoleDraft>& roles,
                         const Timeouts& timeouts = {});

/// With the wide range if the settings would widen, since a rerun needs every role's consent.
Settings without_reruns(Settings settings);

}  // namespace tercet::committee
