#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/gather.h"
#include "protocols/protocol.h"
#include "tercet/array.h"
#include "tercet/settings.h"

namespace tercet::ops {

using protocols::Share;

/// What one role computes with.
struct Context {
  protocols::Protocol& protocol;
  int frac_bits;
  Rounding rounding;

  /// Nothing will be truncated or compared, so integers may take every value of the ring.
  bool is_modular = false;

  int ring_bits() const { return protocol.width(); }
  /// Every shared element stays below 2 to this power in size. The bit to spare is what lets
  /// truncation never fail, and any two values be compared.
  int size_bits() const { return ring_bits() - 2; }
};

/// A tensor on shares: the number v is the ring element v · 2^scale. All but `share` follows from
/// the plan alone.
struct Secret {
  Share share;
  /// The scale that the value returns to: the context's for fixed point, and 0 for integers.
  int home = 0;
  /// Above `home`, a truncation is still owed. It waits, so that it is paid once for a sum of
  /// products, or along with a ReLU.
  int scale = 0;
  /// Signed bits that hold every element.
  int width = 0;

  int owed() const { return scale - home; }
  Secret with(Share other) const { return {std::move(other), home, scale, width}; }
};

/// A public or secret tensor. Copies share a truncation once any of them has paid it.
class Value {
 public:
  Value() = default;
  Value(Array clear) : clear_(std::move(clear)) {}
  Value(Secret secret) : secret_(std::make_shared<Secret>(std::move(secret))) {}

  bool is_public() const { return clear_.has_value(); }
  const Array& clear() const { return clear_.value(); }
  /// A copy, since paying a truncation replaces the share.
  Shape shape() const { return is_public() ? clear().shape() : secret_->share.shape(); }

  /// As it stands, or for a public value, shared at `scale`, by default its home.
  Secret secret(const Context& context, std::optional<int> scale = std::nullopt) const;

  Value reshape(const Shape& shape) const;
  Value rows(std::int64_t start, std::int64_t count) const;

 private:
  friend std::vector<Secret> settle(const Context& context, std::span<const Value> values);

  std::optional<Array> clear_;
  std::shared_ptr<Secret> secret_;
};

/// Refuses, with the mend, unless shared elements may have `bits` bits. `what` would need them.
void require_room(const Context& context, int bits, const char* what);

int home_scale(const Context& context, DType dtype);

/// Refuses what does not fit the ring. `what` names the value in that message.
ring::RingTensor encode(const Context& context, const Array& values, int scale,
                        const std::string& what);

/// A share that `Protocol::input` made of what `encode` gave.
Secret from_input(const Context& context, Share share, DType dtype);

/// The values at their home scale. Truncations by the same number of bits share their rounds.
std::vector<Secret> settle(const Context& context, std::span<const Value> values);
Secret settle(const Context& context, const Value& value);

/// The values at one scale, for sums and comparisons: that of a product if any is one, and else
/// their home.
std::vector<Secret> align(const Context& context, std::span<const Value> values);
Secret align(const Context& context, const Value& value);

Value gather(const Context& context, const Value& x, const Gather& gather);
Value concatenate(const Context& context, std::span<const Value> parts, std::size_t axis);
Value convert(const Context& context, const Value& x, DType dtype);

/// Moves `axes`, which are sorted, to the front and merges them: [their size, the others' size].
Value axes_first(const Context& context, const Value& x, const Shape& axes);

}  // namespace tercet::ops
