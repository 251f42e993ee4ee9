#pragma once

#include <memory>

#include "protocols/common/masked.h"
#include "protocols/protocol.h"

namespace tercet::protocols {

/// Additive shares among the holders, with a provider who deals. It is a whole protocol once it is
/// told how to compare.
class Additive : public Protocol {
 public:
  Additive(const Setup& setup, std::unique_ptr<Comparator> comparator);

  std::vector<Share> input(std::span<const Input> inputs) override;
  Share constant(const RingTensor& value) override;
  std::vector<Share> multiply(std::span<const Product> products) override;
  Share truncate(const Share& x, int bits, Rounding rounding) override;
  Sign sign(const Share& x, int width) override;
  Share to_integer(const Sign& sign) override;
  std::vector<Share> select(const Sign& sign, std::span<const Share> values) override;
  Share relu(const Share& x, int width) override;
  Share truncate_relu(const Share& x, int bits, Rounding rounding, int width) override;
  Share steps(const Share& x, int width, const RingTensor& thresholds,
              const RingTensor& rises) override;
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
  const Team& team() const { return team_; }

 private:
  Holders holders_;
  provider::Dealing dealing_;
  std::unique_ptr<Comparator> comparator_;
  Team team_{holders_, dealing_, *comparator_};
};

}  // namespace tercet::protocols
