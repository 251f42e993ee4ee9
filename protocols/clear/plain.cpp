#include <algorithm>
#include <bit>
#include <utility>

#include "base/require.h"

#include "protocols/clear/in_the_clear.h"
#include "protocols/info.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

constexpr RoleId computer{0};

/// The fewest bits that hold every element as a signed number.
int width_of(const RingTensor& x) {
  int low = 1;
  int high = x.ring().width();
  while (low < high) {
    const int middle = (low + high) / 2;
    if (fits(x, middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

class Plain final : public InTheClear {
 public:
  Plain(const Ring& ring, provider::Links links, std::shared_ptr<bool> has_failed)
      : InTheClear(ring), links_(std::move(links)), has_failed_(std::move(has_failed)) {}

  std::vector<Share> input(std::span<const Input> inputs) override {
    std::vector<Share> shares;
    for (const auto& [owner, value, bounds] : inputs) {
      const RingTensor clear = pass(value, owner, computer);
      shares.emplace_back(constant(clear).part(), Share::Known{computer, clear});
    }
    return shares;
  }

  Share constant(const RingTensor& value) override {
    return Share(links_.self() == computer && !links_.is_sizes_only()
                     ? convert_signed(value, wide_)
                     : RingTensor::blank(wide_, value.shape()));
  }

  std::vector<Share> multiply(std::span<const Product> products) override {
    std::vector<Share> shares;
    for (const auto& [operation, x, y, is_doubled] : products) {
      // The wider ring must not wrap either.
      const std::uint64_t terms = std::max<std::int64_t>(operation.terms(x.shape(), y.shape()), 1);
      const int growth = static_cast<int>(std::bit_width(terms - 1));
      const int most = wide_.width() - growth;
      if (!x.part().is_blank() && (!fits(x.part(), most / 2) || !fits(y.part(), most / 2))) {
        require_fit(y, most - width_of(x.part()), "a product");
      }
      shares.emplace_back(exactly(operation, x.part(), y.part(), growth));
    }
    return shares;
  }

  Share truncate(const Share& x, int bits, Rounding rounding) override {
    require_fit(x, ring().width() - 1, "a product, before its truncation,");
    const RingTensor offset = power_of_two(wide_, ring().width() - 2);
    const RingTensor shifted = x.part() + offset;
    if (rounding == Rounding::stochastic && !shifted.is_blank()) {
      add_to(shifted, convert(coins_.draw(Ring::bits(bits), x.shape()), wide_));
    }
    return Share((shifted >> bits) - (offset >> bits));
  }

  Sign sign(const Share& x, int width) override {
    require_fit(x, width, "a compared value");
    return {x.shape(), (x.part() + power_of_two(wide_, width - 1)) >> (width - 1)};
  }

  Share verdicts(std::span<const Tag> tags) override {
    *has_failed_ = false;
    return InTheClear::verdicts(tags);
  }

  Share load(const std::vector<RingTensor>& saved) override {
    return Share(convert_signed(saved.at(0), wide_));
  }

  bool checks_assumptions() const override { return true; }

  void assume_non_negative(const Share& x, std::string_view complaint) override {
    if (x.part().is_blank() || fits(x.part() >> (wide_.width() - 1), 1)) return;
    fail(Failure::range, "{}", complaint);
  }

  void assume_width(const Share& x, int width, std::string_view complaint) override {
    if (!x.part().is_blank() && !fits(x.part(), width)) fail(Failure::range, "{}", complaint);
  }

  std::vector<RingTensor> reveal(std::span<const Output> outputs) override {
    std::vector<RingTensor> values;
    for (const auto& [share, recipients] : outputs) {
      require_fit(share, ring().width(), "an output");
      const RingTensor value = convert(share.part(), ring());
      values.push_back(RingTensor::blank(ring(), share.shape()));
      for (const RoleId recipient : recipients) {
        const RingTensor passed = pass(value, computer, recipient);
        if (recipient == links_.self()) values.back() = passed;
      }
    }
    return values;
  }

 protected:
  std::unique_ptr<Protocol> copy_in(const Ring& ring) override {
    return std::make_unique<Plain>(ring, links_, has_failed_);
  }

  Tag tag_of(bool passed) override {
    if (!passed) *has_failed_ = true;
    return InTheClear::tag_of(passed);
  }

 private:
  /// In the narrowest words that hold the result, since those are much faster.
  RingTensor exactly(const ring::Bilinear& operation, const RingTensor& x, const RingTensor& y,
                     int growth) const {
    if (x.is_blank() || growth < 4) return operation(x, y);
    const int width = width_of(x) + width_of(y) + growth;
    const Ring words = width <= 64 ? Ring::bits(64) : width <= 128 ? Ring::bits(128) : wide_;
    return convert_signed(operation(convert(x, words), convert(y, words)), wide_);
  }

  RingTensor pass(const RingTensor& value, RoleId from, RoleId to) {
    if (from == to) return value;
    if (links_.self() == from) links_.send(to, value);
    return links_.self() == to ? links_.receive(from, ring(), value.shape()) : value;
  }

  void require_fit(const Share& x, int width, const char* what) const {
    if (*has_failed_ || x.part().is_blank() || (width >= 1 && fits(x.part(), width))) return;
    fail(Failure::range,
         "{} is out of the range of {}; scale the values down, or choose a larger --ring or fewer "
         "--frac-bits",
         what, ring().name());
  }

  provider::Links links_;
  /// True from a test that fails until the verdict. All values may be out of range then.
  std::shared_ptr<bool> has_failed_;
  Ring wide_ = Ring::bits(std::clamp(2 * width(), 128, 2 * Ring::widest));
  provider::Source coins_{crypto::Key::random()};
};

std::unique_ptr<Protocol> start_plain(const Setup& setup) {
  return std::make_unique<Plain>(setup.ring, setup.links, std::make_shared<bool>());
}

}  // namespace

/// No privacy: the first holder receives every input and computes in the clear, with the rounding
/// of the other protocols. It works in a wider ring, and fails with `Failure::range` where they
/// would be silently wrong.
ProtocolInfo plain_info() {
  return {.name = "plain",
          .fewest_holders = 2,
          .most_holders = 32,
          .provider = Provider::none,
          .collusion = Collusion::first_holder,
          .widest_ring = Ring::widest,
          .memory = {.share = 1, .comparison = 1, .operand = 0, .curve = 20},
          .time = {.holder_byte = 3.2, .provider_byte = 0, .multiply_add = 0.09},
          .start = start_plain,
          .split = nullptr,
          .join = nullptr};
}

}  // namespace tercet::protocols
