#include "provider/dealing.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "provider/transfer.h"
#include "ring/arithmetic.h"
#include "ring/packing.h"

namespace tercet::provider {
namespace {

using ring::Ring;
using ring::RingTensor;
using ring::Tile;

constexpr std::int64_t record_elements = 4 * ring::tile_size;

}  // namespace

Dealing::Dealing(net::Mesh& mesh, RoleId dealer, const std::vector<RoleId>& receivers)
    : mesh_(mesh), dealer_(dealer), roles_(receivers) {
  const std::string purpose = fmt::format("dealing by role {}", dealer.index);
  for (const RoleId role : receivers) {
    Receiver& receiver = receivers_.emplace_back(Receiver{role});
    if (is_dealer()) receiver.stream.emplace(mesh.common_key(role, purpose));
    if (role == mesh.self()) receiver.stream.emplace(mesh.common_key(dealer, purpose));
  }
}

Mask Dealing::random(const Ring& ring, const Shape& shape) {
  return draw_mask(ring, ring, shape, roles_);
}

Mask Dealing::random(const Ring& ring, const Shape& shape, std::span<const RoleId> among) {
  return draw_mask(ring, ring, shape, among);
}

Mask Dealing::random_lifted(const Ring& narrow, const Ring& ring, const Shape& shape) {
  return draw_mask(narrow, ring, shape, roles_);
}

Mask Dealing::draw_mask(const Ring& drawn, const Ring& ring, const Shape& shape,
                        std::span<const RoleId> among) {
  note(Request::random, drawn, element_count(shape));
  const RingTensor blank = RingTensor::blank(ring, shape);
  RingTensor sum = blank;
  for (Receiver& receiver : receivers_) {
    if (!receiver.stream || std::ranges::count(among, receiver.role) == 0) continue;
    const RingTensor share = convert(draw(*receiver.stream, drawn, shape), ring);
    if (sum.is_blank()) {
      sum = share;
    } else {
      add_to(sum, share);
    }
  }
  return is_dealer() ? Mask{blank, sum} : Mask{sum, blank};
}

RingTensor Dealing::deal(const RingTensor& value) {
  ensure(value.is_blank() != is_dealer() || value.size() == 0, "only the dealer has what it deals");
  if (value.size() > 0 && value.size() <= record_elements) return deal_record(value);
  RingTensor share = RingTensor::blank_unless(!is_dealer(), value.ring(), value.shape());
  for (const Tile tile : ring::tiles_of(value.size(), record_elements)) {
    share.write(tile, deal_record(value[tile]));
  }
  return share;
}

RingTensor Dealing::deal_record(const RingTensor& value) {
  const Ring& ring = value.ring();
  const std::uint64_t label = note(Request::deal, ring, value.size());
  Receiver& chosen = *std::ranges::min_element(receivers_, {}, &Receiver::bytes_dealt);
  chosen.bytes_dealt += static_cast<std::int64_t>(packed_size(ring, value.size()));
  if (chosen.role == mesh_.self()) return receive(mesh_, dealer_, ring, value.shape(), label);

  // The others' shares are uniform and unknown to the chosen one, so the rest hides the value.
  RingTensor rest = value;
  for (Receiver& other : receivers_) {
    if (&other == &chosen || !other.stream) continue;
    RingTensor share = draw(*other.stream, ring, value.shape());
    if (!is_dealer()) return share;
    rest = rest - share;
  }
  mesh_.wait_for_room(chosen.role);
  send(mesh_, chosen.role, rest, label);
  return RingTensor::blank(ring, value.shape());
}

std::uint64_t Dealing::note(Request request, const Ring& ring, std::int64_t count) {
  const std::int64_t kind = 2 * static_cast<int>(request) + (ring.is_packed_bits() ? 1 : 0);
  for (const std::int64_t fact : {kind, std::int64_t{ring.width()}, count}) {
    digest_ = (digest_ ^ fact) * 0x9e3779b97f4a7c15;
    digest_ ^= digest_ >> 29;
  }
  return ++requests_ << 32 | digest_ >> 32;
}

}  // namespace tercet::provider
