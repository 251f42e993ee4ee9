#include "protocols/clear/shapes_only.h"

#include "base/require.h"
#include "protocols/registry.h"

namespace tercet::protocols {
namespace {

class ShapesOnly final : public Protocol {
 public:
  using Protocol::Protocol;

  std::vector<Share> input(std::span<const Input> inputs) override {
    std::vector<Share> shares;
    for (const Input& input : inputs) shares.push_back(blank(input.value.shape()));
    return shares;
  }

  Share constant(const RingTensor& value) override { return blank(value.shape()); }

  std::vector<Share> multiply(std::span<const Product> products) override {
    std::vector<Share> shares;
    for (const auto& [operation, x, y, is_doubled] : products) {
      shares.push_back(blank(operation.shape(x.shape(), y.shape())));
    }
    return shares;
  }

  Share truncate(const Share& x, int, Rounding) override {
    require_room();
    return blank(x.shape());
  }

  Share resize(const Share& x, Protocol& target, int) override {
    return Share::blank(target.ring(), x.shape());
  }

  Sign sign(const Share& x, int) override {
    require_room();
    return {x.shape(), {}};
  }

  Share to_integer(const Sign& sign) override { return blank(sign.shape); }

  std::vector<Share> select(const Sign& sign, std::span<const Share> values) override {
    return std::vector(values.size(), blank(sign.shape));
  }

  Ranking rank(std::span<const SortKey>, std::int64_t) override {
    require_room();
    return {};
  }
  Ranking shuffle(std::int64_t) override { return {}; }
  Share reorder(const Share& x, const Ranking&, Move) override { return blank(x.shape()); }
  Share sum_of_draws(const Shape& shape, int, const std::function<RingTensor()>&) override {
    return blank(shape);
  }

  Tag test_width(const Share&, int) override {
    require_room();
    return {};
  }
  int test_slack() const override { return ring().kind() == Ring::Kind::any_modulus ? 0 : 2; }
  Tag test_bits(const Share&) override { return {}; }
  Tag merge(const Tag&, const Tag&) override { return {}; }
  Share verdicts(std::span<const Tag> tags) override { return blank({std::ssize(tags)}); }

  std::vector<RingTensor> reveal(std::span<const Output> outputs) override {
    std::vector<RingTensor> values;
    for (const Output& output : outputs) values.push_back(output.value.part());
    return values;
  }

 protected:
  std::unique_ptr<Protocol> copy_in(const Ring& ring) override { return start_shapes_only(ring); }

 private:
  void require_room() const {
    require(width() >= narrowest_ring,
            "{} has no room for comparisons, which need a statistical margin of {} bits; choose a "
            "--modulus above 2^{}, or above 2^{} for the range of the 64-bit ring",
            ring().name(), statistical_margin, smallest_modulus_bits(narrowest_ring),
            smallest_modulus_bits(64));
  }

  Share blank(const Shape& shape) const { return Share::blank(ring(), shape); }
};

}  // namespace

std::unique_ptr<Protocol> start_shapes_only(const Ring& ring) {
  return std::make_unique<ShapesOnly>(ring);
}

}  // namespace tercet::protocols
