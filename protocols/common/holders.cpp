#include "protocols/common/holders.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "ring/arithmetic.h"
#include "ring/packing.h"

namespace tercet::protocols {

Holders::Holders(provider::Links links, std::vector<RoleId> members, std::string_view purpose)
    : links_(std::move(links)),
      members_(std::move(members)),
      is_member_(std::ranges::count(members_, self()) > 0) {
  if (!is_member_) return;
  for (const RoleId other : members_except(self()))
    sources_.emplace(other, links_.common_source(other, purpose));
}

std::vector<RoleId> Holders::members_except(RoleId role) const {
  std::vector<RoleId> others = members_;
  std::erase(others, role);
  return others;
}

RingTensor Holders::constant(const RingTensor& value) const {
  if (!has_data()) return RingTensor::blank(value.ring(), value.shape());
  return is_first() ? value : RingTensor::zeros(value.ring(), value.shape());
}

void Holders::publish(const RingTensor& share) const {
  if (is_member_) links_.send(members_except(self()), share);
}

RingTensor Holders::collect(const RingTensor& share) const {
  RingTensor sum = share;
  for (const auto& [other, source] : sources_) {
    RingTensor theirs = links_.receive(other, share.ring(), share.shape());
    if (theirs.buffer().is_unshared()) {  // a link in memory hands over the sender's own buffer
      add_to(theirs, sum);
      sum = std::move(theirs);
    } else {
      sum = sum + theirs;
    }
  }
  return sum;
}

void Holders::collect_onto(const RingTensor& copy) const {
  for (const auto& [other, source] : sources_)
    add_to(copy, links_.receive(other, copy.ring(), copy.shape()));
}

RingTensor Holders::common_with(RoleId other, const Ring& ring, const Shape& shape) {
  return is_member_ ? sources_.at(other).draw(ring, shape) : RingTensor::blank(ring, shape);
}

RingTensor Holders::common(const Ring& ring, const Shape& shape) {
  return common_with(members_[is_first() ? 1 : 0], ring, shape);
}

std::function<RingTensor()> Holders::share_from(RoleId owner, const RingTensor& value) {
  const auto streams = std::make_shared<std::vector<provider::Source>>();
  const bool is_owner = self() == owner;
  for (auto& [other, source] : sources_) {
    if (is_owner || other == owner) streams->push_back(source.derive());
  }
  return [streams, is_owner, value] {
    RingTensor rest = is_owner ? value : RingTensor::blank(value.ring(), value.shape());
    for (provider::Source& stream : *streams) {
      const RingTensor drawn = stream.draw(value.ring(), value.shape());
      rest = is_owner ? minus_over(rest, drawn) : drawn;
    }
    return rest;
  };
}

RingTensor Holders::refresh(const RingTensor& share) {
  RingTensor fresh = share;
  for (auto& [other, source] : sources_) {
    const RingTensor pad = source.draw(share.ring(), share.shape());
    fresh = self() < other ? plus_over(fresh, pad) : minus_over(fresh, pad);
  }
  return fresh;
}

std::vector<RingTensor> Holders::reveal(std::span<const Output> outputs) {
  std::vector<RingTensor> values;
  for (const Output& output : outputs) {
    // Fresh shares tell a recipient their sum and nothing else.
    values.push_back(refresh(output.value.part()));
    std::vector<RoleId> others = output.recipients;
    std::erase(others, self());
    if (is_member_) links_.send(others, values.back());
  }
  next_round();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const bool receives = std::ranges::count(outputs[i].recipients, self()) > 0;
    values[i] =
        receives ? collect(values[i]) : RingTensor::blank(values[i].ring(), values[i].shape());
  }
  return values;
}

std::size_t Holders::size_from_client(const Ring& ring, const Shape& shape) const {
  if (!is_member_) return 0;
  return self() == members_.back() ? packed_size(ring, element_count(shape)) : crypto::Key::size;
}

RingTensor Holders::from_client(const Buffer& part, const Ring& ring, const Shape& shape) const {
  if (!is_member_) return RingTensor::blank(ring, shape);
  if (self() == members_.back()) return unpack(part, ring, shape);
  return provider::Source(crypto::Key(part.span().first<crypto::Key::size>())).draw(ring, shape);
}

Buffer Holders::for_client(const RingTensor& share) {
  return has_data() ? pack(refresh(share)) : Buffer();
}

std::vector<Buffer> split_into_sum(const RingTensor& value, int holders) {
  std::vector<Buffer> parts;
  RingTensor rest = value;
  while (std::ssize(parts) + 1 < holders) {
    crypto::Key seed = crypto::Key::random();
    parts.push_back(Buffer::copy_of(seed.bytes()));
    rest = rest - provider::Source(std::move(seed)).draw(value.ring(), value.shape());
  }
  parts.push_back(pack(rest));  // all other holders' terms are uniform, and hide it
  return parts;
}

RingTensor join_sum(std::span<const Buffer> terms, const Ring& ring, const Shape& shape) {
  RingTensor total = RingTensor::zeros(ring, shape);
  for (const Buffer& term : terms) {
    if (term.size() != packed_size(ring, element_count(shape)))
      fail(Failure::peer, "a worker's answer has the wrong size; check that it runs Tercet");
    add_to(total, unpack(term, ring, shape));
  }
  return total;
}

}  // namespace tercet::protocols
