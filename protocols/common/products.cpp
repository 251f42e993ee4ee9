#include "protocols/common/products.h"

#include <algorithm>
#include <functional>
#include <map>

#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

/// Who gets to see an operand minus its mask. Each way has a mask of its own, since a mask that
/// one holder knows in full hides nothing from that holder.
struct Way {
  enum Direction { among_all, from_owner, to_owner } direction;
  RoleId owner;  ///< The holder who knows one operand of the product.

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 is the compiler's own
  friend auto operator<=>(const Way&, const Way&) = default;
};

struct Operand {
  provider::Mask mask;
  /// Among all: the operand minus its mask. Otherwise: what this holder multiplies.
  RingTensor factor;
  bool pending = true;
};

class Masking {
 public:
  Masking(const Holders& holders, provider::Dealing& dealing)
      : holders_(holders), dealing_(dealing) {}

  /// Sends this holder's messages for `x`, unless this version of it has been masked that way.
  Operand& start(const Share& x, Way way) {
    const auto [entry, is_new] = x.memo<std::map<Way, Operand>>().try_emplace(way);
    Operand& operand = entry->second;
    if (!is_new) return operand;
    const auto [senders, receivers] = parts_in(way);
    operand.mask = dealing_.random(x.part().ring(), x.shape(), senders);
    const RingTensor& own = way.direction == Way::from_owner ? x.known().value().clear : x.part();
    if (!has(senders)) return operand;
    // The sender's part of the mask is uniform, new, and unknown to the receivers.
    for (const Tile tile : provider::messages_of(own)) {
      holders_.links().send(without_self(receivers), own[tile] - operand.mask.share[tile]);
    }
    return operand;
  }

  void finish(const Share& x, Operand& operand, Way way) {
    if (!std::exchange(operand.pending, false)) return;
    const auto [senders, receivers] = parts_in(way);
    const RingTensor& mask = operand.mask.share;
    if (!has(receivers)) {
      operand.factor = way.direction == Way::from_owner ? x.known().value().clear : mask;
      if (way.direction != Way::among_all) operand.mask.share = {};
      return;
    }
    operand.factor = RingTensor::blank_unless(holders_.has_data(), mask.ring(), x.shape());
    for (const Tile tile : provider::messages_of(mask)) {
      const RingTensor own = x.part()[tile];
      operand.factor.write(tile,
                           way.direction == Way::from_owner
                               ? holders_.links().receive(way.owner, mask.ring(), {tile.count})
                               : holders_.collect(has(senders) ? own - mask[tile] : own));
    }
  }

 private:
  using Roles = std::vector<RoleId>;

  /// The senders, and the receivers.
  std::pair<Roles, Roles> parts_in(Way way) const {
    if (way.direction == Way::among_all) return {holders_.members(), holders_.members()};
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

std::pair<Way, Way> ways_of(const Product& product) {
  if (const auto& known = product.y.known()) {
    return {{Way::to_owner, known->owner}, {Way::from_owner, known->owner}};
  }
  if (const auto& known = product.x.known()) {
    return {{Way::from_owner, known->owner}, {Way::to_owner, known->owner}};
  }
  return {{Way::among_all, {}}, {Way::among_all, {}}};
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
    const bool shared = x_way.direction == Way::among_all;
    const auto terms = [&, x = x, y = y](const auto& of) {
      RingTensor z = operation(of(x->factor), of(shared ? products[i].y.part() : y->factor));
      if (shared) operation.add_to(z, of(x->mask.share), of(y->factor));
      // The dealt term comes last, so that the dealer multiplies while the holders do.
      dealing.deal_onto(z, operation(of(x->mask.clear), of(y->mask.clear)));
      return z;
    };
    const RingTensor& part = products[i].x.part();
    if (!operation.is_elementwise() || part.shape() != products[i].y.shape() ||
        provider::messages_of(part).size() < 2) {
      results.emplace_back(terms(std::identity()));
      continue;
    }
    RingTensor z = RingTensor::blank_unless(holders.has_data(), part.ring(), part.shape());
    for (const Tile tile : provider::messages_of(part))
      z.write(tile, terms([&](const RingTensor& whole) { return whole[tile]; }));
    results.emplace_back(z);
  }
  return results;
}

}  // namespace tercet::protocols
