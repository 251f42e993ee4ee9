#include "protocols/clear/single_holder.h"

#include "protocols/clear/in_the_clear.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

class SingleHolder final : public InTheClear {
 public:
  using InTheClear::InTheClear;

  std::vector<Share> input(std::span<const Input> inputs) override {
    std::vector<Share> shares;
    for (const Input& input : inputs) shares.emplace_back(input.value);
    return shares;
  }

  Share constant(const RingTensor& value) override { return Share(value); }

  std::vector<Share> multiply(std::span<const Product> products) override {
    std::vector<Share> shares;
    for (const auto& [operation, x, y, is_doubled] : products)
      shares.emplace_back(operation(x.part(), y.part()));
    return shares;
  }

  Share truncate(const Share& x, int bits, Rounding rounding) override {
    const RingTensor offset = power_of_two(ring(), width() - 2);
    const RingTensor shifted = x.part() + offset;
    if (rounding == Rounding::stochastic)
      add_to(shifted, convert(coins_.draw(Ring::bits(bits), x.shape()), ring()));
    return Share((shifted >> bits) - (offset >> bits));
  }

  Sign sign(const Share& x, int width) override {
    const Ring low = Ring::bits(width);
    const RingTensor lifted = convert(x.part(), low) + power_of_two(low, width - 1);
    return {x.shape(), convert(lifted >> (width - 1), ring())};
  }

  std::vector<RingTensor> reveal(std::span<const Output> outputs) override {
    std::vector<RingTensor> values;
    for (const Output& output : outputs) values.push_back(output.value.part());
    return values;
  }

 protected:
  std::unique_ptr<Protocol> copy_in(const Ring& ring) override { return start_single_holder(ring); }

 private:
  provider::Source coins_{crypto::Key::random()};
};

}  // namespace

std::unique_ptr<Protocol> start_single_holder(const Ring& ring) {
  return std::make_unique<SingleHolder>(ring);
}

}  // namespace tercet::protocols
