#include "protocols/protocol.h"

#include <array>
#include <bit>

#include "ring/arithmetic.h"

namespace tercet::protocols {

int Protocol::width() const {
  return ring_.kind() == Ring::Kind::any_modulus ? ring_.width() - 1 - smallest_modulus_bits(0)
                                                 : ring_.width();
}

Share Protocol::is_zero(const Share& x, int width) {
  const Share flat = x.reshape({1, x.size()});
  const Share both = concatenate(std::array{flat, flat - constant(scalar(ring_, 1))}, 0);
  const Share above = to_integer(sign(both, width));
  return (above.rows(0, 1) - above.rows(1, 1)).reshape(x.shape());
}

// The first entry, plus each step of the table that the index has reached.
Share Protocol::look_up(const Share& index, const RingTensor& table) {
  const std::int64_t steps = table.size() - 1;
  RingTensor thresholds(ring_, {steps, 1});
  for (std::int64_t i = 0; i < steps; ++i) thresholds.write({i, 1}, scalar(ring_, i + 1));
  const int width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(table.size())));
  const Share reached =
      to_integer(sign(index.reshape({1, index.size()}) - constant(thresholds), width));
  const Share rise = reached.linear([&](const RingTensor& part) {
    const RingTensor entries = convert_signed(table, part.ring());
    const RingTensor differences = entries[{1, steps}] - entries[{0, steps}];
    return ring::Bilinear::matmul()(differences.reshape({1, steps}), part);
  });
  return (rise + constant(table[{0, 1}])).reshape(index.shape());
}

}  // namespace tercet::protocols
