#include "protocols/common/additive.h"
#include "protocols/common/tree_comparator.h"
#include "protocols/info.h"
#include "protocols/snn/slots.h"
#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

namespace tercet::protocols {
namespace {

/// The holders know c and a random bit B; the helper knows r, and learns B ^ [c < r]. One round.
class PrivateCompare final : public Comparator {
 public:
  MaskedTiles less(const Team& team, const MaskedTiles& values, int bits,
                   const Offsets& offsets) override {
    const Slots slots(bits);
    Holders& holders = team.holders;
    const provider::Links& links = holders.links();
    MaskedTiles result;
    for (const Masked& value : values) {
      const std::int64_t count = value.opened.size();
      const RingTensor tables = team.dealing.deal(slots.tables(value.mask));
      // Only the tables serve again: each offset has a B and a blinding of its own.
      const RingTensor flips = offsets.each(value.opened, [&](const RingTensor& c) {
        RingTensor flip = holders.common(Ring::packed_bits(), {1, ring::plane_words(count)});
        const RingTensor own =
            slots.fill(c, tables, from_plane(flip, slots.field(), count), holders.is_first());
        if (holders.is_member()) links.send(team.dealing.dealer(), blind(holders, slots, own));
        return flip;
      });
      result.push_back({flips, flips});
    }
    links.next_round();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Shape shape{slots.count(), values[i].opened.size()};
      const auto from = [&](RoleId holder) {
        return team.dealing.is_dealer() ? links.receive(holder, slots.field(), shape)
                                        : RingTensor::blank(slots.field(), shape);
      };
      result[i].mask = offsets.each(values[i].opened, [&](const RingTensor&) {
        const RingTensor first = from(holders.members()[0]);
        return to_plane(slots.has_zero(first + from(holders.members()[1])), 0);
      });
    }
    return result;
  }

 private:
  /// The factors make every slot that is not zero uniform, and the rotation hides where the zero
  /// is. The pads make each message uniform by itself: without them the helper, who dealt both
  /// shares, could read c from the ratio of the two messages.
  static RingTensor blind(Holders& holders, const Slots& slots, const RingTensor& own) {
    const Ring& field = slots.field();
    const Ring below = Ring::small(static_cast<int>(field.modulus()[0]) - 1);
    const RingTensor factors =
        convert(holders.common(below, own.shape()), field) + scalar(field, 1);
    const RingTensor places = holders.common(Ring::small(slots.count()), {own.shape()[1]});
    return holders.refresh(slots.rotate(own * factors, places));
  }
};

std::unique_ptr<Protocol> start_snn(const Setup& setup) {
  return std::make_unique<Additive>(setup,
                                    with_tree_for_wide_values(std::make_unique<PrivateCompare>()));
}

}  // namespace

/// Two holders and a helper, who deals like a provider and also takes part in each comparison:
/// SecureNN's PrivateCompare, fully blinded.
ProtocolInfo snn_info() {
  return {.name = "snn",
          .fewest_holders = 2,
          .most_holders = 2,
          .provider = Provider::helps,
          .collusion = Collusion::all_holders,
          .widest_ring = 256,
          .memory = {.share = 1, .comparison = 7, .operand = 2.5, .curve = 24},
          .time = {.holder_byte = 2.9, .provider_byte = 2.9, .multiply_add = 0.35},
          .start = start_snn,
          .split = split_into_sum,
          .join = join_sum};
}

}  // namespace tercet::protocols
