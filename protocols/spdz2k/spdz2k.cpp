#include "protocols/spdz2k/spdz2k.h"

#include "protocols/info.h"
#include "protocols/spdz2k/arithmetic.h"
#include "protocols/spdz2k/comparison.h"
#include "protocols/spdz2k/inputs.h"
#include "protocols/spdz2k/outputs.h"
#include "protocols/spdz2k/ranges.h"
#include "protocols/spdz2k/ranking.h"

namespace tercet::protocols {
namespace spdz2k {
namespace {

class Spdz2k final : public Protocol {
 public:
  Spdz2k(const Ring& ring, std::shared_ptr<Scheme> scheme)
      : Protocol(ring, scheme->holders.links().fibers()), state_(std::move(scheme)) {}

  std::vector<Share> input(std::span<const Input> inputs) override {
    return spdz2k::input(scheme_, inputs);
  }
  Share constant(const RingTensor& value) override { return scheme_.constant(value); }
  std::vector<Share> multiply(std::span<const Product> products) override {
    return spdz2k::multiply(scheme_, products);
  }
  std::vector<Share> keep_masks(std::span<const Share> values) override {
    std::vector<Share> kept;
    for (const auto& [opened, mask] : scheme_.open(values))
      kept.push_back(values[kept.size()].with({opened, mask}));
    return kept;
  }
  Share truncate(const Share& x, int bits, Rounding rounding) override {
    return spdz2k::truncate(scheme_, x, bits, rounding);
  }
  Share resize(const Share& x, Protocol& target, int /*dropped*/) override {
    return spdz2k::resize(scheme_, x, target.ring());
  }

  Sign sign(const Share& x, int width) override {
    const MaskedTiles masked = tiles_of(scheme_.open(x));
    return {x.shape(), signs_from_borrows(less(scheme_, masked, width - 1), masked, width)};
  }
  Share to_integer(const Sign& sign) override {
    return scheme_.assemble(ring(), sign.shape, [&](std::size_t i, Tile tile) {
      return as_integers(scheme_, std::any_cast<const MaskedTiles&>(sign.bits)[i], ring(),
                         tile.count);
    });
  }
  std::vector<Share> select(const Sign& sign, std::span<const Share> values) override {
    return spdz2k::select(scheme_, std::any_cast<const MaskedTiles&>(sign.bits), values);
  }
  Share is_zero(const Share& x, int width) override {
    return spdz2k::is_zero(scheme_, x, width, ring());
  }
  Share steps(const Share& x, int width, const RingTensor& thresholds,
              const RingTensor& rises) override {
    return spdz2k::steps(scheme_, x, width, thresholds, rises);
  }

  Ranking rank(std::span<const SortKey> keys, std::int64_t segment) override {
    return spdz2k::rank(scheme_, keys, segment);
  }
  Ranking shuffle(std::int64_t rows) override { return spdz2k::shuffle(scheme_, rows); }
  Share reorder(const Share& x, const Ranking& ranking, Move move) override {
    return spdz2k::reorder(scheme_, x, ranking, move);
  }
  Share sum_of_draws(const Shape& shape, int width,
                     const std::function<RingTensor()>& draw) override {
    std::vector<Input> terms;
    for (const RoleId holder : scheme_.holders.members()) {
      const bool draws = holder == scheme_.holders.self() && scheme_.holders.has_data();
      terms.push_back(
          {holder, draws ? draw() : RingTensor::blank(ring(), shape), Bounds{width, true}});
    }
    Share sum = constant(scalar(ring(), 0));
    for (const Share& term : input(terms)) sum = sum + term;
    return sum;
  }

  Tag test_width(const Share& x, int width) override {
    return spdz2k::test_width(scheme_, x, width);
  }
  Tag test_bits(const Share& bits) override { return spdz2k::test_bits(scheme_, bits); }
  Tag merge(const Tag& x, const Tag& y) override { return spdz2k::merge(x, y); }
  Share verdicts(std::span<const Tag> tags) override {
    return spdz2k::verdicts(scheme_, tags, ring());
  }

  std::vector<RingTensor> reveal(std::span<const Output> outputs) override {
    return spdz2k::reveal(scheme_, outputs);
  }
  std::size_t size_from_client(const Shape& shape) const override {
    return spdz2k::size_from_client(scheme_, ring(), shape);
  }
  Share from_client(const Buffer& part, const Shape& shape) override {
    return spdz2k::from_client(scheme_, part, ring(), shape);
  }
  Buffer for_client(const Share& x) override { return spdz2k::for_client(scheme_, x); }
  std::vector<RingTensor> save(const Share& x) override { return spdz2k::save(scheme_, x); }
  Share load(const std::vector<RingTensor>& saved) override { return spdz2k::load(scheme_, saved); }

 protected:
  std::unique_ptr<Protocol> copy_in(const Ring& ring) override {
    return std::make_unique<Spdz2k>(ring, state_);
  }

 private:
  std::shared_ptr<Scheme> state_;
  Scheme& scheme_ = *state_;
};

}  // namespace

std::unique_ptr<Protocol> start(const Setup& setup, KeyBits sizes) {
  return std::make_unique<Spdz2k>(setup.ring, std::make_shared<Scheme>(setup, sizes));
}

}  // namespace spdz2k

/// Additive shares with MACs among any number of holders, all but one of whom may cheat.
ProtocolInfo spdz2k_info() {
  return {.name = "spdz2k",
          .fewest_holders = 2,
          .most_holders = 32,
          .provider = Provider::deals,
          .collusion = Collusion::all_holders,
          .catches_cheating = true,
          .widest_ring = 256,
          .memory = {.share = 5, .comparison = 20, .operand = 16, .curve = 120},
          .time = {.holder_byte = 3.4, .provider_byte = 3.4, .multiply_add = 8},
          .start = [](const Setup& setup) { return spdz2k::start(setup, {}); },
          .split = spdz2k::split_for_all,
          .join = spdz2k::join_from_all};
}

}  // namespace tercet::protocols
