#include "protocols/protocol.h"

#include <array>
#include <bit>

#include "base/require.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

[[noreturn]] void fail_without_shares() {
  fail(Failure::other, "internal error: a protocol without shares was asked for one");
}

[[noreturn]] void fail_without_two_holders() {
  fail(Failure::other, "internal error: only two holders can read a table without comparisons");
}

[[noreturn]] void fail_without_tables() {
  fail(Failure::other, "internal error: this protocol can neither move rows nor draw noise");
}

}  // namespace

int Protocol::width() const {
  return ring_.kind() == Ring::Kind::any_modulus ? ring_.width() - 1 - smallest_modulus_bits(0)
                                                 : ring_.width();
}

Protocol& Protocol::in(const Ring& ring) {
  if (ring == original_->ring_) return *original_;
  std::unique_ptr<Protocol>& copy = original_->copies_[ring.width()];
  if (!copy) {
    copy = original_->copy_in(ring);
    copy->original_ = original_;
  }
  return *copy;
}

Rectified Protocol::rectify(const Share& x, int bits, Rounding rounding, int width) {
  const Share y = bits == 0 ? x : truncate(x, bits, rounding);
  const Sign found = sign(y, width);
  return {y, found, select(found, {&y, 1})[0]};
}

Share Protocol::is_zero(const Share& x, int width) {
  const Share flat = x.reshape({1, x.size()});
  const Share both = concatenate(std::array{flat, flat - constant(scalar(ring_, 1))}, 0);
  const Share above = to_integer(sign(both, width));
  return (above.rows(0, 1) - above.rows(1, 1)).reshape(x.shape());
}

Share Protocol::steps(const Share& x, int width, const RingTensor& thresholds,
                      const RingTensor& rises) {
  const Share margins =
      x.reshape({1, x.size()}) - constant(thresholds.reshape({thresholds.size(), 1}));
  return to_integer(sign(margins, width)).linear([&](const RingTensor& reached) {
    return ring::Bilinear::matmul()(convert_signed(rises, reached.ring()), reached);
  });
}

Ranking Protocol::rank(std::span<const SortKey> /*keys*/, std::int64_t /*segment*/) {
  fail_without_tables();
}

Ranking Protocol::shuffle(std::int64_t /*rows*/) { fail_without_tables(); }

Share Protocol::reorder(const Share& /*x*/, const Ranking& /*ranking*/, Move /*move*/) {
  fail_without_tables();
}

Share Protocol::sum_of_draws(const Shape& /*shape*/, int /*width*/,
                             const std::function<RingTensor()>& /*draw*/) {
  fail_without_tables();
}

Share Protocol::columns(const Share& /*index*/, const RingTensor& /*table*/) {
  fail_without_two_holders();
}

Share Protocol::interpolate(const Share& /*x*/, const Grid& /*grid*/, Protocol& /*target*/) {
  fail_without_two_holders();
}

std::size_t Protocol::size_from_client(const Shape& /*shape*/) const { fail_without_shares(); }

Share Protocol::from_client(const Buffer& /*part*/, const Shape& /*shape*/) {
  fail_without_shares();
}

Buffer Protocol::for_client(const Share& /*x*/) { fail_without_shares(); }

// The first entry, plus each step of the table that the index has reached.
Share Protocol::look_up(const Share& index, const RingTensor& table) {
  const std::int64_t count = table.size() - 1;
  RingTensor thresholds(ring_, {count});
  for (std::int64_t i = 0; i < count; ++i) thresholds.write({i, 1}, scalar(ring_, i + 1));
  const int width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(table.size())));
  const RingTensor entries = convert_signed(table, index.part().ring());
  const RingTensor rises = (entries[{1, count}] - entries[{0, count}]).reshape({1, count});
  return (steps(index, width, thresholds, rises) + constant(table[{0, 1}])).reshape(index.shape());
}

}  // namespace tercet::protocols
