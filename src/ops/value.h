#pragma once

#include <algorithm>
#include <any>
#include <map>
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

class Guard;

/// A set of holders: bit i stands for holder i.
using Audience = std::uint64_t;
constexpr Audience everyone = ~Audience{0};

/// What one role computes with.
struct Context {
  protocols::Protocol& protocol;
  int frac_bits;
  Rounding rounding;

  /// Nothing will be truncated or compared, so integers may take every value of the ring.
  bool is_modular = false;
  /// If there is one, it checks whatever the operations would otherwise assume.
  Guard* guard = nullptr;
  /// `Settings::max_abs`.
  double max_abs = 0;
  /// The guard's checks count only for these, whose outputs depend on them. The caller must keep
  /// what the checks prove from values that others receive.
  Audience audience = everyone;

  /// If the ring is wider than the one that inputs must fit, the bits of that one.
  int input_ring_bits = 0;
  /// A product that could wrap is made in a ring twice as wide, so its factors need no bound.
  bool lifts_products = false;
  /// The guard narrows the floating operand of a ReLU or a max pool to so many bits, unless 0.
  int narrowed_bits = 0;
  /// Holders may cheat, so what they bring is held to its declared bounds.
  bool checks_owners = false;

  /// The same in another power-of-two ring, with nothing lifted, narrowed or promised.
  Context in(int other_ring_bits) const {
    return {protocol.in(ring::Ring::bits(other_ring_bits)),
            frac_bits,
            rounding,
            false,
            guard,
            0,
            audience};
  }

  /// Every input is below 2 to this power in size.
  int input_size_bits() const { return input_ring_bits > 0 ? input_ring_bits - 2 : size_bits(); }
  /// The same for a floating one. If a holder may have gone past that, so much is kept free.
  int floating_input_size_bits() const {
    return std::min(input_size_bits(), size_bits() - input_slack());
  }
  int input_slack() const {
    return checks_owners && guard != nullptr ? protocols::Bounds::slack : 0;
  }
  int ring_bits() const { return protocol.width(); }
  /// Every shared element stays below 2 to this power in size. The bit to spare is what lets
  /// truncation never fail, and any two values be compared.
  int size_bits() const { return ring_bits() - 2; }
  /// The signed bits of such an element.
  int widest() const { return ring_bits() - 1; }

  /// The width of a result that has `width` bits if its operands passed the guard.
  int if_guarded(int width) const { return guard != nullptr ? width : ring_bits(); }
  /// Holds the difference of two values of `width` bits.
  int difference_width(int width) const { return std::min(width + 1, ring_bits()); }
};

/// What a run has worked out of a tensor that outlives it, and a later run need not repeat.
struct Remembered {
  struct Test {
    enum class Kind { elements, sums, norms } kind = Kind::elements;
    int width;
    /// Of each sum or norm, and whether those are neighbours.
    std::int64_t terms = 0;
    bool is_contiguous = false;

    // NOLINTNEXTLINE(modernize-use-nullptr): the 0 is the compiler's own
    friend auto operator<=>(const Test&, const Test&) = default;
  };

  std::map<Test, protocols::Tag> tests;
  /// As a factor of a lifted matrix product, which keeps its mask.
  std::optional<Share> extended;
  /// The same as the table of an embedding, in a narrower ring.
  std::optional<Share> narrowed;
};

struct Ranks;

/// A tensor on shares: the number v is the ring element v · 2^scale. All but `share` follows from
/// the plan alone.
struct Secret {
  Share share;
  /// The scale that the value returns to: the context's for fixed point, and 0 for integers.
  int home = 0;
  /// Above `home`, a truncation is still owed. It waits, so that it is paid once for a sum of
  /// products, or along with a ReLU.
  int scale = 0;
  /// Signed bits that hold every element. Under the guard that is proved, and at most `widest`.
  int width = 0;
  /// True if it is in the ring of `doubled`, until `lowered` brings it back.
  bool is_lifted = false;
  /// Null unless it outlives the run.
  std::shared_ptr<Remembered> remembered = nullptr;
  /// Null unless `rank` or `random_ranks` gave it, which proves it to be a permutation.
  std::shared_ptr<Ranks> ranks = nullptr;

  int owed() const { return scale - home; }
  /// True at the scale of a product, or of one that is doubled.
  bool is_product() const { return owed() == home || (home > 0 && owed() == home + 1); }
  Secret with(Share other) const { return {std::move(other), home, scale, width, is_lifted}; }
};

/// A public or secret tensor. Copies share a truncation once any of them has paid it.
class Value {
 public:
  Value() = default;
  Value(Array clear) : clear_(std::move(clear)) {}
  Value(Secret secret)
      : secret_(std::make_shared<Secret>(std::move(secret))), memo_(std::make_shared<std::any>()) {}

  bool is_public() const { return clear_.has_value(); }
  const Array& clear() const { return clear_.value(); }
  /// A copy, since paying a truncation replaces the share.
  Shape shape() const { return is_public() ? clear().shape() : secret_->share.shape(); }

  /// As it stands, or for a public value, shared at `scale`, by default its home.
  Secret secret(const Context& context, std::optional<int> scale = std::nullopt) const;

  Value reshape(const Shape& shape) const;
  Value rows(std::int64_t start, std::int64_t count) const;

  /// True until some copy of it has paid its truncation.
  bool owes() const { return secret_ && secret_->owed() > 0; }
  bool is_lifted() const { return secret_ && secret_->is_lifted; }
  bool is_copy_of(const Value& other) const { return secret_ && secret_ == other.secret_; }

  /// True if it is a secret whose memory nothing else reads.
  bool is_unshared() const { return secret_.use_count() == 1 && secret_->share.is_unshared(); }

  /// A copy that does not share what is paid or proved later.
  Value detached() const { return is_public() ? *this : Value(*secret_); }

  /// For a value that is about to be used for the last time.
  void remember_nothing() const {
    if (secret_) secret_->remembered = nullptr;
  }

  /// What an operation has worked out of a secret, for another to use. Copies share it.
  std::any* memo() const { return memo_.get(); }

 private:
  friend std::vector<Secret> settle(const Context& context, std::span<const Value> values);
  friend void assume_max_abs(const Context& context, const Value& value);
  friend Secret fitted(const Context& context, const Value& value, int width);

  std::optional<Array> clear_;
  std::shared_ptr<Secret> secret_;
  std::shared_ptr<std::any> memo_;
};

/// Refuses, with the mend, unless shared elements may have `bits` bits. `what` would need them.
void require_room(const Context& context, int bits, const char* what);

int home_scale(const Context& context, DType dtype);

/// Refuses what does not fit the ring. `what` names the value in that message.
ring::RingTensor encode(const Context& context, const Array& values, int scale,
                        const std::string& what);

/// The same, but one number that is not zero, such as an epsilon, stays at least a unit.
ring::RingTensor encode_constant(const Context& context, const Array& values, int scale);

/// `encode` at their home scale, within the range of inputs.
ring::RingTensor encode_input(const Context& context, const Array& values, DType dtype,
                              const std::string& what);

/// Of what `encode_input` gives. Without the guard, only an integer type narrower than the ring has
/// any.
std::optional<protocols::Bounds> bounds_of_input(const Context& context, DType dtype);

/// A share that `Protocol::input` made of what `encode_input` gave, within those bounds.
Secret from_input(const Context& context, Share share, DType dtype);
/// The share of a settled result that was put aside. Unlike an input, it may exceed its type.
Secret from_result(const Context& context, Share share, DType dtype);

/// The values at their home scale. Truncations by the same number of bits share their rounds. No
/// other fiber may be using a value that owes one.
std::vector<Secret> settle(const Context& context, std::span<const Value> values);
Secret settle(const Context& context, const Value& value);

/// The value as it stands, for a caller whose result is wrong unless it has at most `width` bits.
/// The guard checks that, and all copies of the value then count as that narrow. It is sure to pass
/// only a value that has `Protocol::test_slack` bits fewer.
Secret fitted(const Context& context, const Value& value, int width);

/// Narrows a floating secret to the context's `max_abs`, if it has one. The guard checks that.
void assume_max_abs(const Context& context, const Value& value);

/// The signed bits of the largest of public numbers, or of a secret as it stands.
int width_of(const Context& context, const Value& value);

/// The values at one scale, for sums and comparisons: that of a product if any is one, and else
/// their home. They are `fitted` to leave `growth` bits for the caller.
std::vector<Secret> align(const Context& context, std::span<const Value> values, int growth = 0);
Secret align(const Context& context, const Value& value, int growth = 0);

/// What `x` is like once the truncation that it owes has given `share`.
Secret paid(const Context& context, const Secret& x, Share share);

Value gather(const Context& context, const Value& x, const Gather& gather);
Value concatenate(const Context& context, std::span<const Value> parts, std::size_t axis);
Value convert(const Context& context, const Value& x, DType dtype);

/// [the size before neighbouring `axes`, their size, the size after them]
Shape around(const Shape& shape, const Shape& axes);

/// The bits by which a sum of `count` terms is wider than they are.
int growth_of(std::int64_t count);
/// The same for the sums in a product of these shapes.
int growth_of_sums(const ring::Bilinear& operation, const Shape& x, const Shape& y);

/// Moves `axes`, which are sorted, to the front and merges them: [their size, the others' size].
Value axes_first(const Context& context, const Value& x, const Shape& axes);

}  // namespace tercet::ops
