#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "committee/principal.h"
#include "committee/session_file.h"
#include "runtime/roster.h"

namespace tercet::committee {

/// The workers that hold one session's shares, and how.
class Committee {
 public:
  /// `keys` are in the order of the roster.
  Committee(runtime::Roster roster, std::vector<std::string> keys);
  /// Refuses a file that workers cannot safely serve. `source` names it.
  static Committee of(const SessionFile& file, const std::string& source);

  const runtime::Roster& roster() const { return roster_; }
  int size() const { return static_cast<int>(keys_.size()); }
  Principal role(RoleId role) const {
    return {roster_.names().at(role.index), keys_.at(role.index)};
  }
  std::vector<std::string> holders() const;

  /// The settings and the roles, by subject. Plans and stores keep this wording.
  std::map<std::string, std::string> terms() const;
  const std::string& digest() const { return digest_; }
  /// A digest of only the terms that give stored shares their meaning.
  const std::string& share_digest() const { return share_digest_; }

 private:
  std::map<std::string, std::string> terms_of_shares() const;

  runtime::Roster roster_;
  std::vector<std::string> keys_;
  std::string digest_;
  std::string share_digest_;
};

/// Refuses what would need quoting in a log or as a file's name. `what` is "a version" or the like.
void require_plain_name(std::string_view name, std::string_view what);

/// 128 bits from the operating system, in hexadecimal.
std::string random_name();

}  // namespace tercet::committee
