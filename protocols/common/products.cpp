#include "protocols/common/products.h"

#include <algorithm>
#include <functional>
#include <map>

#include "ring/arithmetic.h"

// With dealt masks a and b, and shares of a·b, x·y = (x-a)·y + a·(y-b) + a·b. If one holder knows
// y, it computes the first term and the others the second. The rows of a cache keep their masks
// when they are moved, since the holders can rearrange x-a and the provider a in the same way.
//
// If neither of two holders knows a factor of a long matrix product, the first gets x+a and y+b,
// and the second x-a and y-b. Then 2·x·y = (x+a)·(y+b) + (x-a)·(y-b) - 2·a·b is one multiplication
// at each role, in place of five in all. The factor 2 becomes one more fractional bit, so this
// needs a bit that the guard has shown to be spare.

namespace tercet::protocols {
namespace {

/// Who gets to see an operand minus its mask. Each way has a mask of its own, since a mask that
/// one holder knows in full hides nothing from that holder.
struct Way {
  /// `mirrored` is for two holders. The first gets the operand plus the mask, and the second gets
  /// it less the mask, which is the difference of one part that each of them knows.
  enum Direction { among_all, from_owner, to_owner, mirrored } direction;
  RoleId owner;  ///< The holder who knows one operand of the product.

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 is the compiler's own
  friend auto operator<=>(const Way&, const Way&) = default;
};

struct Operand {
  /// At the dealer.
  RingTensor mask;
  /// Among all: the operand minus its mask. Otherwise: what this holder multiplies.
  RingTensor factor;
  bool pending = true;
};

/// Puts a tensor together from its messages, which come in order.
void set_part(RingTensor& whole, Tile tile, const RingTensor& part) {
  if (tile.count == whole.size()) {
    whole = part.reshape(whole.shape());
    return;
  }
  if (whole.is_blank() && !part.is_blank()) whole = RingTensor(whole.ring(), whole.shape());
  whole.write(tile, part);
}

class Masking {
 public:
  Masking(const Holders& holders, provider::Dealing& dealing)
      : holders_(holders), dealing_(dealing) {}

  /// Sends this holder's messages for `x`, unless this version of it has been masked that way.
  Operand& start(const Share& x, Way way) {
    const auto [entry, is_new] = x.memo<std::map<Way, Operand>>().try_emplace(way);
    Operand& operand = entry->second;
    if (!is_new) return operand;
    if (const auto& kept = x.kept_mask()) return operand = {kept->mask, kept->opened, false};
    const bool is_empty = x.size() == 0 && !holders_.links().is_sizes_only();
    operand.mask = RingTensor::blank_unless(is_empty && dealing_.is_dealer(), x.ring(), x.shape());
    operand.factor = RingTensor::blank_unless(is_empty && holders_.has_data(), x.ring(), x.shape());
    if (way.direction == Way::mirrored) return start_mirrored(x, operand);
    const auto [senders, receivers] = parts_in(way);
    for (const Tile tile : provider::messages_of(operand.mask)) {
      const provider::Mask r = dealing_.random(x.ring(), {tile.count}, senders);
      set_part(operand.mask, tile, r.clear);
      if (!has(senders)) continue;
      // The sender's part of the mask is uniform, new, and unknown to the receivers.
      const bool is_whole = way.direction == Way::from_owner;
      const bool keeps_mask = !is_whole && !has(receivers);
      if (keeps_mask) set_part(operand.factor, tile, r.share);
      const RingTensor source = (is_whole ? x.known().value().clear : x.part())[tile];
      const RingTensor message = keeps_mask ? source - r.share : minus_over(source, r.share);
      holders_.links().send(without_self(receivers), message);
      if (has(receivers)) set_part(operand.factor, tile, message);
    }
    return operand;
  }

  void finish(const Share& x, Operand& operand, Way way) {
    if (!std::exchange(operand.pending, false)) return;
    const auto [senders, receivers] = parts_in(way);
    if (!has(receivers)) {
      if (way.direction == Way::from_owner) operand.factor = x.known().value().clear;
      return;
    }
    for (const Tile tile : provider::messages_of(operand.mask)) {
      if (has(senders) && tile.count < x.size()) {  // so the factor is a copy of what was sent
        holders_.collect_onto(operand.factor[tile]);
        continue;
      }
      set_part(operand.factor, tile,
               way.direction == Way::from_owner
                   ? holders_.links().receive(way.owner, x.ring(), {tile.count})
                   : holders_.collect((has(senders) ? operand.factor : x.part())[tile]));
    }
  }

 private:
  using Roles = std::vector<RoleId>;

  Operand& start_mirrored(const Share& x, Operand& operand) {
    const std::span members(holders_.members());
    for (const Tile tile : provider::messages_of(operand.mask)) {
      const provider::Mask first = dealing_.random(x.ring(), {tile.count}, members.first(1));
      const provider::Mask second = dealing_.random(x.ring(), {tile.count}, members.last(1));
      set_part(operand.mask, tile, minus_over(first.clear, second.clear));
      // As in any opening, the sender's part is uniform, new, and unknown to the receiver.
      const RingTensor& own = (holders_.is_first() ? first : second).share;
      holders_.publish(x.part()[tile] - own);
      set_part(operand.factor, tile, plus_over(x.part()[tile], own));
    }
    return operand;
  }

  /// The senders, and the receivers.
  std::pair<Roles, Roles> parts_in(Way way) const {
    if (way.direction == Way::among_all || way.direction == Way::mirrored)
      return {holders_.members(), holders_.members()};
    const Roles owner{way.owner}, others = holders_.members_except(way.owner);
    return way.direction == Way::from_owner ? std::pair{owner, others} : std::pair{others, owner};
  }

  bool has(const Roles& roles) const { return std::ranges::count(roles, holders_.self()) > 0; }

  Roles without_self(Roles roles) const {
    std::erase(roles, holders_.self());
    return roles;
  }

  const Holders& holders_;
  provider::Dealing& dealing_;
};

constexpr Way among_all{Way::among_all, {}};

std::pair<Way, Way> ways_of(const Product& product) {
  if (product.is_doubled) return {{Way::mirrored, {}}, {Way::mirrored, {}}};
  if (product.x.kept_mask() || product.y.kept_mask()) return {among_all, among_all};
  if (const auto& known = product.y.known()) {
    return {{Way::to_owner, known->owner}, {Way::from_owner, known->owner}};
  }
  if (const auto& known = product.x.known()) {
    return {{Way::from_owner, known->owner}, {Way::to_owner, known->owner}};
  }
  return {among_all, among_all};
}

}  // namespace

std::vector<Share> multiply_with_triples(const Holders& holders, provider::Dealing& dealing,
                                         std::span<const Product> products) {
  Masking masking(holders, dealing);
  std::vector<std::pair<Operand*, Operand*>> operands;
  for (const Product& product : products) {
    const auto [x_way, y_way] = ways_of(product);
    Operand* x = &masking.start(product.x, x_way);
    operands.emplace_back(x, &masking.start(product.y, y_way));
  }

  // If another fiber has sent an operand, it is ahead of this one, and will have finished it.
  const auto is_pending = [](const auto& both) {
    return both.first->pending || both.second->pending;
  };
  if (std::ranges::any_of(operands, is_pending)) holders.next_round();

  std::vector<Share> results;
  for (std::size_t i = 0; i < products.size(); ++i) {
    const ring::Bilinear& operation = products[i].operation;
    const auto [x_way, y_way] = ways_of(products[i]);
    const auto [x, y] = operands[i];
    masking.finish(products[i].x, *x, x_way);
    masking.finish(products[i].y, *y, y_way);

    // With masks a and b:  x·y = (x-a)·y + a·(y-b) + a·b.  If one holder knows y, it computes the
    // first term and the others the second; if none does, each computes its share of both.
    // Their shares of x, less x-a, are then shares of a. Mirrored operands need one product at each
    // role: 2·x·y = (x+a)·(y+b) + (x-a)·(y-b) - 2·a·b.
    const Share &left = products[i].x, &right = products[i].y;
    const auto terms = [&, x = x, y = y, way = x_way](const auto& of) {
      RingTensor z;
      if (way.direction == Way::among_all) {
        RingTensor own_x = of(left.part()), own_y = of(right.part());
        if (holders.is_first() && left.size() <= right.size()) own_x = own_x - of(x->factor);
        if (holders.is_first() && left.size() > right.size()) own_y = own_y - of(y->factor);
        z = operation(of(x->factor), own_y);
        operation.add_to(z, own_x, of(y->factor));
      } else {
        z = operation(of(x->factor), of(y->factor));
      }
      // The dealt term comes last, so that the dealer multiplies while the holders do.
      const RingTensor masks = operation(of(x->mask), of(y->mask));
      dealing.deal_onto(z, way.direction == Way::mirrored ? -(masks << 1) : masks);
      return z;
    };
    if (!operation.is_elementwise() || left.shape() != right.shape() ||
        provider::messages_of(x->mask).size() < 2) {
      results.emplace_back(terms(std::identity()));
      continue;
    }
    RingTensor z = RingTensor::blank_unless(holders.has_data(), left.ring(), left.shape());
    for (const Tile tile : provider::messages_of(z))
      z.write(tile, terms([&](const RingTensor& whole) { return whole[tile]; }));
    results.emplace_back(z);
  }
  return results;
}

std::vector<Share> with_kept_masks(const Holders& holders, provider::Dealing& dealing,
                                   std::span<const Share> values) {
  Masking masking(holders, dealing);
  bool is_pending = false;
  for (const Share& x : values) is_pending |= masking.start(x, among_all).pending;
  if (is_pending) holders.next_round();
  std::vector<Share> results;
  results.reserve(values.size());
  for (const Share& x : values) {
    Operand& operand = masking.start(x, among_all);
    masking.finish(x, operand, among_all);
    results.push_back(x.with({operand.factor, operand.mask}));
  }
  return results;
}

}  // namespace tercet::protocols
