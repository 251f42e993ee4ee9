#include "protocols/common/committee.h"

#include <algorithm>

#include "provider/transfer.h"
#include "ring/packing.h"

namespace tercet::protocols {

using provider::draw;

Committee::Committee(net::Mesh& mesh, std::vector<RoleId> members, std::string_view purpose)
    : mesh_(mesh),
      members_(std::move(members)),
      is_member_(std::ranges::count(members_, mesh.self()) > 0) {
  if (!is_member_) return;
  for (const RoleId other : members_except(mesh.self())) {
    streams_.emplace(other, mesh.common_key(other, purpose));
  }
}

std::vector<RoleId> Committee::members_except(RoleId role) const {
  std::vector<RoleId> others = members_;
  std::erase(others, role);
  return others;
}

RingTensor Committee::constant(const RingTensor& value) const {
  if (!is_member_) return RingTensor::blank(value.ring(), value.shape());
  return is_first() ? value : RingTensor::zeros(value.ring(), value.shape());
}

void Committee::publish(const RingTensor& share) const {
  if (!is_member_) return;
  const Buffer message = pack(share);
  for (const auto& [other, stream] : streams_) mesh_.send(other, message);
}

RingTensor Committee::collect(const RingTensor& share) const {
  RingTensor sum = share;
  for (const auto& [other, stream] : streams_) {
    sum = sum + provider::receive(mesh_, other, share.ring(), share.shape());
  }
  return sum;
}

RingTensor Committee::share_from(RoleId owner, const RingTensor& value) {
  if (!is_member_) return RingTensor::blank(value.ring(), value.shape());
  if (mesh_.self() != owner) return draw(streams_.at(owner), value.ring(), value.shape());
  RingTensor rest = value;
  for (auto& [other, stream] : streams_) rest = rest - draw(stream, value.ring(), value.shape());
  return rest;
}

RingTensor Committee::refresh(const RingTensor& share) {
  RingTensor fresh = share;
  for (auto& [other, stream] : streams_) {
    const RingTensor pad = draw(stream, share.ring(), share.shape());
    fresh = mesh_.self() < other ? fresh + pad : fresh - pad;
  }
  return fresh;
}

}  // namespace tercet::protocols
