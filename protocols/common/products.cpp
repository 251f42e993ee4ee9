#include "protocols/common/products.h"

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
  Masking(const Committee& committee, provider::Dealing& dealing)
      : committee_(committee), dealing_(dealing), links_(committee.links()) {}

  /// Sends this holder's messages for `x`, unless this version of it has been masked that way.
  Operand& start(const Share& x, Way way) {
    const auto [entry, is_new] = x.memo<std::map<Way, Operand>>().try_emplace(way);
    Operand& operand = entry->second;
    if (!is_new) return operand;
    const RingTensor& share = x.part();
    const std::vector<RoleId> others = committee_.members_except(way.owner);
    const bool is_owner = committee_.self() == way.owner;

    // Each message below is padded with a mask that is uniform, new, and unknown to its receiver.
    if (way.direction == Way::among_all) {
      operand.mask = dealing_.random(share.ring(), x.shape());
      operand.factor = share - operand.mask.share;
      committee_.publish(operand.factor);
    } else if (way.direction == Way::from_owner) {
      operand.mask = dealing_.random(share.ring(), x.shape(), {&way.owner, 1});
      operand.factor = x.known().value().clear;
      if (is_owner) links_.send(others, operand.factor - std::exchange(operand.mask.share, {}));
    } else {
      operand.mask = dealing_.random(share.ring(), x.shape(), others);
      operand.factor = is_owner ? share : operand.mask.share;
      if (committee_.is_member() && !is_owner) {
        links_.send(way.owner, share - operand.mask.share);
      }
    }
    return operand;
  }

  void finish(Operand& operand, Way way) {
    if (!std::exchange(operand.pending, false) || !committee_.is_member()) return;
    RingTensor& factor = operand.factor;
    const bool is_owner = committee_.self() == way.owner;
    if (way.direction == Way::among_all) {
      factor = committee_.collect(factor);
    } else if (way.direction == Way::from_owner && !is_owner) {
      factor = links_.receive(way.owner, factor.ring(), factor.shape());
    } else if (way.direction == Way::to_owner && is_owner) {
      factor = committee_.collect(factor);
    }
  }

 private:
  const Committee& committee_;
  provider::Dealing& dealing_;
  const provider::Links& links_;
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

std::vector<Share> multiply_with_triples(const Committee& committee, provider::Dealing& dealing,
                                         std::span<const Product> products) {
  Masking masking(committee, dealing);
  std::vector<std::pair<Operand*, Operand*>> operands;
  for (const Product& product : products) {
    const auto [x_way, y_way] = ways_of(product);
    Operand* x = &masking.start(product.x, x_way);
    operands.emplace_back(x, &masking.start(product.y, y_way));
  }

  std::vector<Share> results;
  for (std::size_t i = 0; i < products.size(); ++i) {
    const ring::Bilinear& operation = products[i].operation;
    const auto [x_way, y_way] = ways_of(products[i]);
    const auto [x, y] = operands[i];
    masking.finish(*x, x_way);
    masking.finish(*y, y_way);

    // With masks a and b:  x·y = (x-a)·y + a·(y-b) + a·b.  If one holder knows y, it computes the
    // first term and the others the second; if none does, each computes its share of both.
    const bool shared = x_way.direction == Way::among_all;
    const RingTensor z = operation(x->factor, shared ? products[i].y.part() : y->factor);
    if (shared) operation.add_to(z, x->mask.share, y->factor);
    // The dealt term comes last, so that the dealer multiplies while the holders do.
    add_to(z, dealing.deal(operation(x->mask.clear, y->mask.clear)));
    results.emplace_back(z);
  }
  return results;
}

}  // namespace tercet::protocols
