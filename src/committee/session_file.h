#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/role.h"
#include "crypto/identity.h"
#include "net/connect/address.h"
#include "net/connect/connect.h"
#include "runtime/roster.h"
#include "tercet/settings.h"

namespace tercet::committee {

/// The newest format of the session file that this program reads, and the one that it writes.
constexpr int session_format = 1;

enum class RoleKind { holder, provider };

std::string_view name_of(RoleKind kind);
RoleKind kind_of(const runtime::Roster& roster, RoleId role);

std::string_view name_of(Rounding rounding);
/// Refuses any name but "stochastic" and "exact".
Rounding rounding_named(std::string_view name);

/// Refuses a name that would need quoting in a file, a shell or a message.
void require_role_name(std::string_view name);

struct Timeouts {
  /// How long to wait for the other roles to start.
  std::chrono::milliseconds connect = std::chrono::seconds(120);
  /// How long a linked role may send nothing before it counts as dead.
  std::chrono::milliseconds silence = std::chrono::seconds(30);
};

/// Refuses a time that is not between a tenth of a second and a week.
std::chrono::milliseconds timeout_of(double seconds);

/// What the roles of an agreed job know about each other. docs/deployment.md describes the format.
struct SessionFile {
  runtime::Roster roster;
  /// In the order of the roster.
  std::vector<net::Member> members;
  /// For each role, where it listens if that is not its address.
  std::vector<std::optional<net::Address>> listen;
  Timeouts timeouts;

  static SessionFile load(const std::filesystem::path& path);
  /// An error names `source`, the line and the mend.
  static SessionFile parse(std::string_view text, const std::string& source);

  /// Refuses a name that is not in the file, and lists those that are.
  RoleId role(const std::string& name) const;
};

}  // namespace tercet::committee
