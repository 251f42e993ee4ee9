#include "provider/dealing.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"

#include "ring/arithmetic.h"
#include "ring/packing.h"

namespace tercet::provider {
namespace {

using ring::Ring;
using ring::RingTensor;
using ring::Tile;

}  // namespace

Dealing::Dealing(Links links, RoleId dealer, const std::vector<RoleId>& receivers, Material* stored)
    : links_(std::move(links)), dealer_(dealer), stored_(stored), roles_(receivers) {
  for (const RoleId role : receivers) {
    Receiver& receiver =
        receivers_.emplace_back(Receiver{role, is_dealer() || role == links_.self()});
    if (!receiver.linked || links_.is_sizes_only()) continue;
    receiver.source = Source(stored != nullptr ? stored->stream_key()
                                               : stream_key(links_, is_dealer() ? role : dealer));
  }
}

crypto::Key Dealing::stream_key(const Links& links, RoleId peer) {
  return links.common_key(peer, "dealing");
}

Mask Dealing::random(const Ring& ring, const Shape& shape) { return random(ring, shape, roles_); }

Mask Dealing::random(const Ring& ring, const Shape& shape, std::span<const RoleId> among) {
  note(Request::random, ring, element_count(shape));
  const RingTensor blank = RingTensor::blank(ring, shape);
  RingTensor sum = blank;
  for (Receiver& receiver : receivers_) {
    if (!receiver.linked || std::ranges::count(among, receiver.role) == 0) continue;
    const auto draw = [&](const Shape& part) { return receiver.source.draw(ring, part); };
    if (sum.is_blank()) {
      sum = draw(shape);
    } else if (ring.kind() == Ring::Kind::power_of_two) {  // the stream is the same in tiles
      for (const Tile tile : ring::tiles_of(sum.size())) add_to(sum[tile], draw({tile.count}));
    } else {
      add_to(sum, draw(shape));
    }
  }
  return is_dealer() ? Mask{blank, sum} : Mask{sum, blank};
}

RingTensor Dealing::deal(const RingTensor& value) {
  const std::vector<Tile> records = messages_of(value);
  if (records.size() == 1) return deal_record(value);
  RingTensor share = RingTensor::blank_unless(!is_dealer() && !links_.is_sizes_only(), value.ring(),
                                              value.shape());
  for (const Tile tile : records) share.write(tile, deal_record(value[tile]));
  return share;
}

void Dealing::deal_onto(const RingTensor& target, const RingTensor& value) {
  for (const Tile tile : messages_of(value)) add_to(target[tile], deal_record(value[tile]));
}

RingTensor Dealing::deal_record(const RingTensor& value) {
  const Ring& ring = value.ring();
  const std::uint64_t label = note(Request::deal, ring, value.size());
  Receiver& chosen = *std::ranges::min_element(receivers_, {}, &Receiver::bytes_dealt);
  chosen.bytes_dealt += static_cast<std::int64_t>(packed_size(ring, value.size()));
  if (chosen.role == links_.self()) return receive_record(value, label);

  // The others' shares are uniform and unknown to the chosen one, so the rest hides the value.
  RingTensor rest = value;
  for (Receiver& other : receivers_) {
    if (&other == &chosen || !other.linked) continue;
    RingTensor share = other.source.draw(ring, value.shape());
    if (!is_dealer()) return share;
    rest = minus_over(rest, share);
  }
  send_record({&chosen.role, 1}, rest, label);
  return RingTensor::blank(ring, value.shape());
}

RingTensor Dealing::give(RoleId role, const RingTensor& value) {
  const std::uint64_t label = note(Request::give, value.ring(), value.size());
  std::ranges::find(receivers_, role, &Receiver::role)->bytes_dealt +=
      static_cast<std::int64_t>(packed_size(value.ring(), value.size()));
  if (role == links_.self()) return receive_record(value, label);
  if (is_dealer()) send_record({&role, 1}, value, label);
  return RingTensor::blank(value.ring(), value.shape());
}

RingTensor Dealing::announce(const RingTensor& value) {
  const std::uint64_t label = note(Request::announce, value.ring(), value.size());
  if (!is_dealer()) return receive_record(value, label);
  send_record(roles_, value, label);
  return value;
}

void Dealing::send_record(std::span<const RoleId> to, const RingTensor& value,
                          std::uint64_t label) {
  for (const RoleId role : to) links_.wait_for_room(role);
  links_.send(to, value, label);
}

RingTensor Dealing::receive_record(const RingTensor& blank, std::uint64_t label) {
  const Ring& ring = blank.ring();
  if (stored_ == nullptr) return links_.receive(dealer_, ring, blank.shape(), label);
  return unpack(stored_->next({packed_size(ring, blank.size()), label}), ring, blank.shape());
}

std::uint64_t Dealing::note(Request request, const Ring& ring, std::int64_t count) {
  const std::int64_t kind =
      16 * links_.fiber_number() + 4 * static_cast<int>(request) + static_cast<int>(ring.kind());
  for (const std::int64_t fact : {kind, std::int64_t{ring.width()}, count}) {
    digest_ = (digest_ ^ fact) * 0x9e3779b97f4a7c15;
    digest_ ^= digest_ >> 29;
  }
  return ++requests_ << 32 | digest_ >> 32;
}

}  // namespace tercet::provider
