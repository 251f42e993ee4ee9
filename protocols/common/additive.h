#pragma once

#include <memory>

#include "protocols/common/masked.h"
#include "protocols/common/tags.h"
#include "protocols/protocol.h"

namespace tercet::protocols {

/// Additive shares among the holders, with a provider who deals. It is a whole protocol once it is
/// told how to compare.
class Additive : public Protocol {
 public:
  Additive(const Setup& setup, std::unique_ptr<Comparator> comparator);
  /// For `copy_in`.
  Additive(const Additive& original, const Ring& ring);

  bool shifts_alone() const override { return holders_.members().size() == 2; }

  std::vector<Share> input(std::span<const Input> inputs) override;
  Share constant(const RingTensor& value) override;
  std::vector<Share> multiply(std::span<const Product> products) override;
  bool doubles_cheaply(const Share& x, const Share& y) const override {
    return shifts_alone() && !x.known() && !y.known() && !x.kept_mask() && !y.kept_mask();
  }
  std::vector<Share> keep_masks(std::span<const Share> values) override;
  Share truncate(const Share& x, int bits, Rounding rounding) override;
  Share resize(const Share& x, Protocol& target, int dropped) override;
  Sign sign(const Share& x, int width) override;
  Share to_integer(const Sign& sign) override;
  std::vector<Share> select(const Sign& sign, std::span<const Share> values) override;
  Share relu(const Share& x, int width) override;
  Share truncate_relu(const Share& x, int bits, Rounding rounding, int width) override;
  Rectified rectify(const Share& x, int bits, Rounding rounding, int width) override;
  Share steps(const Share& x, int width, const RingTensor& thresholds,
              const RingTensor& rises) override;
  Ranking rank(std::span<const SortKey> keys, std::int64_t segment) override;
  Ranking shuffle(std::int64_t rows) override;
  Share reorder(const Share& x, const Ranking& ranking, Move move) override;
  Share sum_of_draws(const Shape& shape, int width,
                     const std::function<RingTensor()>& draw) override;
  Share columns(const Share& index, const RingTensor& table) override;
  Share interpolate(const Share& x, const Grid& grid, Protocol& target) override;
  Tag test_width(const Share& x, int width) override;
  Tag test_bits(const Share& bits) override { return state_->tags.test_bits(bits.part()); }
  Tag merge(const Tag& x, const Tag& y) override { return state_->tags.merge(x, y); }
  Share verdicts(std::span<const Tag> tags) override {
    return Share(state_->tags.verdicts(tags, ring()));
  }
  std::vector<RingTensor> reveal(std::span<const Output> outputs) override;
  Share refresh(const Share& x) override { return Share(holders_.refresh(x.part())); }
  std::size_t size_from_client(const Shape& shape) const override {
    return holders_.size_from_client(ring(), shape);
  }
  Share from_client(const Buffer& part, const Shape& shape) override {
    return refresh(Share(holders_.from_client(part, ring(), shape)));
  }
  Buffer for_client(const Share& x) override { return holders_.for_client(x.part()); }

 protected:
  std::unique_ptr<Protocol> copy_in(const Ring& ring) override {
    return std::make_unique<Additive>(*this, ring);
  }
  const Team& team() const { return team_; }
  /// x modulo 2^`bits`, masked in that ring. One round.
  virtual MaskedTiles open_low_bits(const Share& x, int bits);

 private:
  /// What is the same in every ring.
  struct State {
    State(const Setup& setup, std::unique_ptr<Comparator> chosen);

    Holders holders;
    provider::Dealing dealing;
    std::unique_ptr<Comparator> comparator;
    Team team{holders, dealing, *comparator};
    Tags tags{team, holders.members().size() > 2};
  };

  std::shared_ptr<State> state_;
  const Team& team_ = state_->team;
  Holders& holders_ = state_->holders;
};

}  // namespace tercet::protocols
