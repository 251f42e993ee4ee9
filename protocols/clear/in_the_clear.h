#pragma once

#include "protocols/protocol.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {

/// A protocol whose shares are the values themselves, and whose signs are tensors of 0 and 1.
class InTheClear : public Protocol {
 public:
  using Protocol::Protocol;

  /// At the role that computes. Under `plain` its ring is wider, so that it has not wrapped.
  static const RingTensor& value_of(const Share& x) { return x.part(); }

  /// There, whether a tag's tests have all passed.
  static bool has_passed(const Tag& tag) { return tag.digest[0] == 0; }

  Share resize(const Share& x, Protocol& target, int /*dropped*/) override {
    const Ring other = value_of(target.constant(scalar(target.ring(), 0))).ring();
    const bool is_wider = other.width() > x.part().ring().width();
    return Share(is_wider ? convert_signed(x.part(), other) : convert(x.part(), other));
  }

  /// As strict as any protocol may be.
  Tag test_width(const Share& x, int width) override {
    return tag_of(x.part().is_blank() || fits(x.part(), width - test_slack()));
  }
  Tag test_bits(const Share& bits) override {
    return tag_of(bits.part().is_blank() || fits(scalar(bits.part().ring(), 1) - bits.part(), 1));
  }
  Tag merge(const Tag& x, const Tag& y) override { return tag_of(has_passed(x) && has_passed(y)); }
  Share verdicts(std::span<const Tag> tags) override {
    RingTensor bits(ring(), {std::ssize(tags)});
    for (std::int64_t i = 0; i < bits.size(); ++i)
      bits.write({i, 1}, scalar(ring(), has_passed(tags[i]) ? 1 : 0));
    return constant(bits);
  }

  Share to_integer(const Sign& sign) override {
    return Share(std::any_cast<RingTensor>(sign.bits));
  }

  std::vector<Share> select(const Sign& sign, std::span<const Share> values) override {
    std::vector<Share> shares;
    for (const Share& value : values) shares.push_back(value * to_integer(sign).part());
    return shares;
  }

  /// There are no rounds to save, so it takes little memory instead.
  Share steps(const Share& x, int width, const RingTensor& thresholds,
              const RingTensor& rises) override {
    const Share flat = x.reshape({x.size()});
    std::vector<Share> tiles{Protocol::steps(flat.rows(0, 0), width, thresholds, rises)};
    for (const Tile tile : ring::tiles_of(x.size(), 1024))
      tiles.push_back(Protocol::steps(flat.rows(tile.start, tile.count), width, thresholds, rises));
    return concatenate(tiles, 1);
  }

  Ranking rank(std::span<const SortKey> keys, std::int64_t segment) override;
  Ranking shuffle(std::int64_t rows) override;
  Share reorder(const Share& x, const Ranking& ranking, Move move) override;

  Share sum_of_draws(const Shape& /*shape*/, int /*width*/,
                     const std::function<RingTensor()>& draw) override {
    return constant(draw());
  }

 protected:
  virtual Tag tag_of(bool passed) { return {{passed ? 0U : 1U, 0}}; }
};

}  // namespace tercet::protocols
