#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "base/role.h"
#include "crypto/stream.h"
#include "net/mesh.h"
#include "protocols/share.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {

/// Holders of additive shares, who open values among themselves. Any other role may make the same
/// calls: it sends and receives nothing, and gets blanks.
class Committee {
 public:
  /// `purpose` keeps the members' common streams apart from those of other committees.
  Committee(net::Mesh& mesh, std::vector<RoleId> members, std::string_view purpose);

  net::Mesh& mesh() const { return mesh_; }
  const std::vector<RoleId>& members() const { return members_; }
  std::vector<RoleId> members_except(RoleId role) const;
  bool is_member() const { return is_member_; }
  bool is_first() const { return mesh_.self() == members_[0]; }

  /// A share of a public value: the value itself at the first member, and zeros at the others.
  RingTensor constant(const RingTensor& value) const;
  /// A share of the secret plus a public value.
  RingTensor plus_public(const RingTensor& share, const RingTensor& value) const {
    return is_first() ? share + value : share;
  }

  /// An opening is `publish`, which never waits, and later `collect` of the same share. Publishing
  /// all tiles before collecting any keeps it to one round.
  void publish(const RingTensor& share) const;
  RingTensor collect(const RingTensor& share) const;

  /// Uniform shares of `value`, which only `owner` has. They come from common streams: no traffic.
  RingTensor share_from(RoleId owner, const RingTensor& value);
  /// A share of the same secret that is independent of `share`. No traffic.
  RingTensor refresh(const RingTensor& share);

 private:
  net::Mesh& mesh_;
  std::vector<RoleId> members_;
  bool is_member_;
  std::map<RoleId, crypto::Stream> streams_;  // with each other member
};

}  // namespace tercet::protocols
