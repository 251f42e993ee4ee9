#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "base/role.h"
#include "protocols/protocol.h"
#include "provider/links.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {

/// Holders of additive shares, who open values among themselves. Any other role may make the same
/// calls: it sends and receives nothing, and gets blanks.
class Holders {
 public:
  /// `purpose` keeps the members' common streams apart from those of other groups of holders.
  Holders(provider::Links links, std::vector<RoleId> members, std::string_view purpose);

  const provider::Links& links() const { return links_; }
  RoleId self() const { return links_.self(); }
  const std::vector<RoleId>& members() const { return members_; }
  std::vector<RoleId> members_except(RoleId role) const;
  bool is_member() const { return is_member_; }
  bool is_first() const { return self() == members_[0]; }
  /// False wherever shares are blank.
  bool has_data() const { return is_member_ && !links_.is_sizes_only(); }

  /// A share of a public value: the value itself at the first member, and zeros at the others.
  RingTensor constant(const RingTensor& value) const;
  /// A share of the secret plus a public value.
  RingTensor plus_public(const RingTensor& share, const RingTensor& value) const {
    return is_first() ? share + value : share;
  }

  /// An opening is `publish`, which never waits, then `next_round`, and then `collect` of the same
  /// share. Publishing all tiles before collecting any keeps it to one round.
  void publish(const RingTensor& share) const;
  void next_round() const { links_.next_round(); }
  RingTensor collect(const RingTensor& share) const;
  /// The same, written over a copy of the share.
  void collect_onto(const RingTensor& copy) const;

  /// Uniform elements that only this role and the member `other` know. No traffic.
  RingTensor common_with(RoleId other, const Ring& ring, const Shape& shape);
  /// The same between the two members of a pair.
  RingTensor common(const Ring& ring, const Shape& shape);

  /// Gives a uniform share of `value`, which only `owner` has, and may be called once at any later
  /// time. The shares come from common streams of their own: no traffic.
  std::function<RingTensor()> share_from(RoleId owner, const RingTensor& value);
  /// A share of the same secret that is independent of `share`. No traffic.
  RingTensor refresh(const RingTensor& share);

  /// `Protocol::reveal`, from each value's first component. One round.
  std::vector<RingTensor> reveal(std::span<const Output> outputs);

  /// This role's side of `split_into_sum`: the last member gets its term packed, each other member
  /// the seed of its own, and any other role nothing.
  std::size_t size_from_client(const Ring& ring, const Shape& shape) const;
  RingTensor from_client(const Buffer& part, const Ring& ring, const Shape& shape) const;
  /// A fresh term for `join_sum`. No traffic.
  Buffer for_client(const RingTensor& share);

 private:
  provider::Links links_;
  std::vector<RoleId> members_;
  bool is_member_;
  std::map<RoleId, provider::Source> sources_;  // with each other member
};

/// A client's side of additive shares, for `ProtocolInfo`.
std::vector<Buffer> split_into_sum(const RingTensor& value, int holders);
RingTensor join_sum(std::span<const Buffer> terms, const Ring& ring, const Shape& shape);

}  // namespace tercet::protocols
