#pragma once

#include "protocols/protocol.h"

namespace tercet::protocols {

/// A protocol whose shares are the values themselves, and whose signs are tensors of 0 and 1.
class InTheClear : public Protocol {
 public:
  using Protocol::Protocol;

  /// At the role that computes. Under `plain` its ring is wider, so that it has not wrapped.
  static const RingTensor& value_of(const Share& x) { return x.part(); }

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
};

}  // namespace tercet::protocols
