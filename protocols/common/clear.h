#pragma once

#include "protocols/protocol.h"

namespace tercet::protocols {

/// A protocol whose shares are the values themselves, and whose signs are tensors of 0 and 1.
class InTheClear : public Protocol {
 public:
  using Protocol::Protocol;

  Share to_integer(const Sign& sign) override {
    return Share(std::any_cast<RingTensor>(sign.bits));
  }

  std::vector<Share> select(const Sign& sign, std::span<const Share> values) override {
    std::vector<Share> shares;
    for (const Share& value : values) shares.push_back(value * to_integer(sign).part());
    return shares;
  }

  Share steps(const Share& x, int width, const RingTensor& thresholds,
              const RingTensor& rises) override {
    return steps_in_tiles(x, width, thresholds, rises);
  }
};

}  // namespace tercet::protocols
