#include <algorithm>
#include <array>
#include <functional>

#include "protocols/common/masked.h"
#include "protocols/common/ranking.h"
#include "protocols/common/tags.h"
#include "protocols/common/tree_comparator.h"
#include "protocols/common/truncation.h"
#include "protocols/info.h"
#include "ring/arithmetic.h"

// x = x0 + x1 + x2, and holder i has the components i and i + 1. A product has only the first of
// each, until something needs more.
//
// Such a sharing is already a masked value: holders 0 and 1, the pair, know c = x1, and holder 2
// knows r = -(x0 + x2). So holder 2 deals for the pair as a provider would. It receives nothing on
// the way, which is what keeps c from it, and lets it run ahead.

namespace tercet::protocols {
namespace {

constexpr RoleId first{0}, second{1}, third{2};

RoleId after(RoleId role, int steps) { return {(role.index + steps) % 3}; }

class Replicated final : public Protocol {
 public:
  explicit Replicated(const Setup& setup)
      : Protocol(setup.ring, setup.links.fibers()), state_(std::make_shared<State>(setup.links)) {}
  Replicated(const Replicated& original, const Ring& ring)
      : Protocol(ring, original.fibers()), state_(original.state_) {}

  /// The component that the owner lacks is zero, and the two that it has are a uniform one and the
  /// rest. Each other holder sees one of those two, and zero.
  std::vector<Share> input(std::span<const Input> inputs) override {
    std::vector<std::vector<RingTensor>> parts(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto& [owner, value, bounds] = inputs[i];
      const RingTensor pad = common(owner, after(owner, 2), ring(), value.shape());
      if (self_ == after(owner, 2)) parts[i] = {zeros(value.shape()), pad};
      if (self_ != owner) continue;
      parts[i] = {pad, value - pad};
      links_.send(after(owner, 1), parts[i][1]);
    }
    const auto receive = [&](bool from_dealer) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const auto& [owner, value, bounds] = inputs[i];
        if (self_ == after(owner, 1) && (owner == third) == from_dealer)
          parts[i] = {links_.receive(owner, ring(), value.shape()), zeros(value.shape())};
      }
    };
    receive(true);
    links_.next_round();
    receive(false);
    std::vector<Share> shares;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto& [owner, value, bounds] = inputs[i];
      Share::Known known{owner, blank(value.shape()), self_ == owner};
      if (self_ != owner) known.zero_part = self_ == after(owner, 1) ? 1 : 0;
      shares.emplace_back(parts[i], std::move(known));
    }
    return shares;
  }

  Share constant(const RingTensor& value) override {
    const RingTensor zero = zeros(value.shape());
    const RingTensor& own = links_.is_sizes_only() ? zero : value;
    return Share(std::vector{self_ == first ? own : zero, self_ == third ? own : zero});
  }

  std::vector<Share> multiply(std::span<const Product> products) override {
    std::vector<Share> operands;
    for (const Product& product : products) operands.insert(operands.end(), {product.x, product.y});
    operands = replicate(operands);
    std::vector<Share> results;
    results.reserve(products.size());
    for (std::size_t i = 0; i < products.size(); ++i) {
      results.emplace_back(
          cross_terms(products[i].operation, operands[2 * i], operands[2 * i + 1]));
    }
    return results;
  }

  Share truncate(const Share& x, int bits, Rounding rounding) override {
    if (rounding == Rounding::exact)
      return reshare(divide_exactly(team_, ring(), open_to_pair(x), x.shape(), bits));
    return divide_and_reshare(x, bits);
  }

  Share resize(const Share& x, Protocol& target, int /*dropped*/) override {
    const Ring& other = target.ring();
    if (other.width() <= width())
      return x.linear([&](const RingTensor& part) { return convert(part, other); });
    return reshare(extend_masked(team_, masked_anyhow(x), other, x.shape()));
  }

  Sign sign(const Share& x, int width) override {
    return {x.shape(), non_negative(team_, masked_anyhow(x), width)};
  }

  Share to_integer(const Sign& sign) override {
    return reshare(
        bits_as_integers(team_, ring(), std::any_cast<const MaskedTiles&>(sign.bits), sign.shape));
  }

  std::vector<Share> select(const Sign& sign, std::span<const Share> values) override {
    const auto& bits = std::any_cast<const MaskedTiles&>(sign.bits);
    std::vector<RingTensor> selected;
    for (const Share& value : replicate(values)) {
      selected.push_back(bits_times(team_, bits, share_in_pair(value), as_masked(value))
                             .reshape({1, value.size()}));
    }
    const Share all = reshare(ring::concatenate(selected, 0));
    std::vector<Share> shares;
    shares.reserve(values.size());
    for (std::int64_t i = 0; i < std::ssize(values); ++i)
      shares.push_back(all.rows(i, 1).reshape(sign.shape));
    return shares;
  }

  Share relu(const Share& x, int width) override {
    const Share whole = replicate({&x, 1})[0];
    const MaskedTiles masked = as_masked(whole);
    const MaskedTiles keep = non_negative(team_, masked, width);
    return reshare(bits_times(team_, keep, share_in_pair(whole), masked));
  }

  Share truncate_relu(const Share& x, int bits, Rounding rounding, int width) override {
    if (rounding == Rounding::exact) return Protocol::truncate_relu(x, bits, rounding, width);
    std::vector<Quotient> y;
    for (Masked& tile : open_to_pair(x))
      y.push_back(divide_masked(team_, std::exchange(tile, {}), bits));
    return reshare(relu_of(team_, ring(), y, x.shape(), width));
  }

  Share steps(const Share& x, int width, const RingTensor& thresholds,
              const RingTensor& rises) override {
    const MaskedTiles masked = as_masked(replicate({&x, 1})[0], step_tile_size(thresholds));
    return reshare(step_functions(team_, masked, width, thresholds, rises));
  }

  Ranking rank(std::span<const SortKey> keys, std::int64_t segment) override {
    std::vector<MaskedKey> masked;
    for (const auto& [values, bits] : keys) masked.push_back({masked_anyhow(values), bits});
    return rank_rows(team_, std::move(masked), keys[0].values.size(), segment);
  }

  Ranking shuffle(std::int64_t rows) override { return shuffle_rows(team_, rows); }

  Share reorder(const Share& x, const Ranking& ranking, Move move) override {
    return reshare(reorder_rows(team_, share_in_pair(replicate({&x, 1})[0]), ranking, move));
  }

  Share sum_of_draws(const Shape& shape, int /*width*/,
                     const std::function<RingTensor()>& draw) override {
    return refresh(Share(links_.is_sizes_only() ? blank(shape) : draw()));
  }

  Tag test_width(const Share& x, int width) override {
    return state_->tags.test_width(masked_anyhow(x), width);
  }
  Tag test_bits(const Share& bits) override { return state_->tags.test_bits(bits.part()); }
  Tag merge(const Tag& x, const Tag& y) override { return state_->tags.merge(x, y); }
  Share verdicts(std::span<const Tag> tags) override {
    return reshare(state_->tags.verdicts(tags, ring()));
  }

  std::vector<RingTensor> reveal(std::span<const Output> outputs) override {
    return all_.reveal(outputs);
  }

  std::size_t size_from_client(const Shape& shape) const override {
    return all_.size_from_client(ring(), shape);
  }
  Share from_client(const Buffer& part, const Shape& shape) override {
    return refresh(Share(all_.from_client(part, ring(), shape)));
  }
  Buffer for_client(const Share& x) override { return all_.for_client(x.part()); }

  Share refresh(const Share& x) override {
    const Share sum(x.part());
    return replicate({&sum, 1})[0];
  }

 protected:
  std::unique_ptr<Protocol> copy_in(const Ring& ring) override {
    return std::make_unique<Replicated>(*this, ring);
  }

 private:
  /// What is the same in every ring.
  struct State {
    explicit State(const provider::Links& links)
        : all(links, {first, second, third}, "holders"),
          pair(links, {first, second}, "pair"),
          dealing(links, third, pair.members()) {}

    Holders all, pair;
    provider::Dealing dealing;
    std::unique_ptr<Comparator> comparator = make_tree_comparator();
    Team team{pair, dealing, *comparator};
    Tags tags{team, true};
  };

  /// What has been made of a product, which has only its first components.
  struct Memo {
    bool started = false;
    Masked masked;
    Share whole;
  };

  RingTensor blank(const Shape& shape) const { return RingTensor::blank(ring(), shape); }
  RingTensor zeros(const Shape& shape) const {
    return links_.is_sizes_only() ? blank(shape) : RingTensor::zeros(ring(), shape);
  }

  /// Uniform elements that `a` and `b` know. They are blank at the other holder.
  RingTensor common(RoleId a, RoleId b, const Ring& ring, const Shape& shape) {
    if (self_ != a && self_ != b) return RingTensor::blank(ring, shape);
    return all_.common_with(self_ == a ? b : a, ring, shape);
  }

  /// Sends a tensor from the third holder to the second. Both get it back; the first gets a blank.
  RingTensor pass_to_second(const RingTensor& value) const {
    if (self_ == second) return links_.receive(third, value.ring(), value.shape());
    if (self_ == first) return RingTensor::blank(value.ring(), value.shape());
    links_.wait_for_room(second);
    links_.send(second, value);
    return value;
  }

  /// Each holder takes the two components that are its own.
  Share from_components(const std::array<RingTensor, 3>& components) const {
    return Share(std::vector{components.at(self_.index), components.at(after(self_, 1).index)});
  }

  /// This holder's three of the nine products of components. An input has one component that is
  /// zero, and the six products that remain are one multiplication for each holder.
  RingTensor cross_terms(const ring::Bilinear& operation, const Share& x, const Share& y) const {
    const auto both = [](const Share& share) { return share.parts()[0] + share.parts()[1]; };
    if (const auto& known = y.known() ? y.known() : x.known()) {
      if (self_ == known->owner) return operation(both(x), both(y));
      const std::size_t not_zero = self_ == after(known->owner, 1) ? 0 : 1;
      const std::size_t from_y = y.known() ? not_zero : 1 - not_zero;
      return operation(x.parts()[1 - from_y], y.parts()[from_y]);
    }
    const auto terms = [&](const auto& of) {
      RingTensor z = operation(of(x.parts()[0]), of(y.parts()[0]) + of(y.parts()[1]));
      operation.add_to(z, of(x.parts()[1]), of(y.parts()[0]));
      return z;
    };
    if (!operation.is_elementwise() || x.shape() != y.shape()) return terms(std::identity());
    RingTensor z = RingTensor::blank_unless(!links_.is_sizes_only(), ring(), x.shape());
    for (const Tile tile : ring::tiles_of(z.size(), ring::tile_size / 4))
      z.write(tile, terms([&](const RingTensor& part) { return part[tile]; }));
    return z;
  }

  /// Sends the first components, after a fresh sharing of zero. The third holder's is then uniform
  /// to each of the pair, and is the mask: the result's `opened` is still to be collected.
  Masked publish_to_pair(const RingTensor& part) {
    const RingTensor fresh = all_.refresh(part);
    if (self_ == third) return {blank(part.shape()), -fresh};
    pair_.publish(fresh);
    return {fresh, blank(part.shape())};
  }

  /// x under a uniform mask. One round. A product that is being replicated has one already.
  MaskedTiles open_to_pair(const Share& x) {
    if (x.memo<Memo>().started) return masked_anyhow(x);
    MaskedTiles masked;
    for (const RingTensor& tile : split(x.part())) masked.push_back(publish_to_pair(tile));
    links_.next_round();
    for (Masked& tile : masked) tile.opened = pair_.collect(tile.opened);
    return masked;
  }

  /// The values with both components. One round if any is a product, and once for each product.
  std::vector<Share> replicate(std::span<const Share> values) {
    std::vector<Memo*> pending;
    for (const Share& value : values) {
      Memo& memo = value.memo<Memo>();
      if (value.parts().size() == 2 || std::exchange(memo.started, true)) continue;
      memo.masked = publish_to_pair(value.part());
      pending.push_back(&memo);
    }
    // If another fiber has started one, it is ahead of this one, and will have finished it.
    const auto is_awaited = [](const Share& value) {
      return value.parts().size() < 2 && value.memo<Memo>().whole.parts().empty();
    };
    if (std::ranges::any_of(values, is_awaited)) links_.next_round();
    for (Memo* memo : pending) {
      const auto [own, r] = std::exchange(memo->masked, {});
      const RingTensor x0 =
          common(first, third, ring(), own.shape());  // hides r from the second holder
      const RingTensor x2 = pass_to_second(-r - x0);
      memo->whole = from_components({x0, pair_.collect(own), x2});
    }
    std::vector<Share> whole;
    for (const Share& value : values)
      whole.push_back(value.parts().size() == 2 ? value : value.memo<Memo>().whole);
    return whole;
  }

  MaskedTiles as_masked(const Share& x, std::int64_t size = ring::tile_size) const {
    MaskedTiles masked;
    for (const Tile tile : ring::tiles_of(x.size(), size)) {
      const RingTensor own = x.parts()[0][tile], next = x.parts()[1][tile],
                       none = blank({tile.count});
      masked.push_back(self_ == third ? Masked{none, -(own + next)}
                                      : Masked{self_ == first ? next : own, none});
    }
    return masked;
  }

  /// Under a mask that need not be fresh. One round for a product.
  MaskedTiles masked_anyhow(const Share& x) { return as_masked(replicate({&x, 1})[0]); }

  /// x as an additive sharing between the pair.
  RingTensor share_in_pair(const Share& x) const {
    if (self_ == third) return blank(x.shape());
    return self_ == first ? x.parts()[0] + x.parts()[1] : x.parts()[1];
  }

  /// The reverse. Each message is padded with a component that its receiver lacks. One round.
  /// It overwrites `share`, which nobody else may be using.
  Share reshare(const RingTensor& share) {
    const RingTensor y0 = common(first, third, share.ring(), share.shape());
    const RingTensor y2 = common(second, third, share.ring(), share.shape());
    subtract_from(share, self_ == first ? y0 : y2);
    pair_.publish(share);
    links_.next_round();
    return from_components({y0, pair_.collect(share), y2});
  }

  /// The truncation y = p - h + 2^m·u·b of `Quotient`, with its resharing folded in. The third
  /// holder chooses y0 and y2 to sum to -h, so the pair need only swap the top `bits` bits.
  Share divide_and_reshare(const Share& x, int bits) {
    MaskedTiles masked = open_to_pair(x);
    const Ring top = Ring::bits(bits);
    const int m = width() - bits;
    std::array<RingTensor, 3> y;
    for (int i = 0; i < 3; ++i) {
      y.at(i) = RingTensor::blank_unless(!links_.is_sizes_only() && after(self_, 2).index != i,
                                         ring(), x.shape());
    }
    const std::vector<Tile> tiles = ring::tiles_of(y[0].size());
    std::vector<RingTensor> wraps;
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      const Shape count{tiles[i].count};
      const RingTensor c = masked[i].opened + power_of_two(ring(), width() - 2);
      const RingTensor& r = masked[i].mask;
      const RingTensor a = common(first, third, ring(), count);
      const RingTensor b0 = common(first, third, top, count);
      const RingTensor t0 = common(first, third, top, count);
      const RingTensor t2 = common(second, third, top, count);
      const RingTensor rest = pass_to_second(-(r >> bits) - a);                     // a hides it
      const RingTensor b1 = pass_to_second(convert(r >> (width() - 1), top) - b0);  // b0 hides it
      const RingTensor u = scalar(top, 1) - convert(c >> (width() - 1), top);
      wraps.push_back(self_ == first ? u * b0 - t0 : u * b1 - t2);  // t0 and t2 hide them
      pair_.publish(wraps.back());
      y[0].write(tiles[i], a + (convert(t0, ring()) << m));
      y[2].write(tiles[i], rest + (convert(t2, ring()) << m));
      y[1].write(tiles[i], (c >> bits) - power_of_two(ring(), m - 2));
      masked[i] = {};
    }
    links_.next_round();
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      add_to(y[1][tiles[i]], convert(pair_.collect(wraps[i]), ring()) << m);
    }
    return from_components(y);
  }

  std::shared_ptr<State> state_;
  Holders& all_ = state_->all;
  Holders& pair_ = state_->pair;
  const Team& team_ = state_->team;
  const provider::Links& links_ = all_.links();
  RoleId self_ = links_.self();
};

std::unique_ptr<Protocol> start_replicated(const Setup& setup) {
  return std::make_unique<Replicated>(setup);
}

}  // namespace

/// Three holders with 2-of-3 shares, and no provider. Products need no preprocessing, and the third
/// holder deals for the other two's truncations and comparisons.
ProtocolInfo replicated_info() {
  return {.name = "replicated",
          .other_name = "falcon",
          .fewest_holders = 3,
          .most_holders = 3,
          .provider = Provider::none,
          .collusion = Collusion::any_two_holders,
          .widest_ring = 256,
          .memory = {.share = 2, .comparison = 4.6, .operand = 1, .curve = 42},
          .time = {.holder_byte = 3.1, .provider_byte = 0, .multiply_add = 0.37},
          .start = start_replicated,
          .split = split_into_sum,
          .join = join_sum};
}

}  // namespace tercet::protocols
