#pragma once

#include <any>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/role.h"
#include "ring/ring_tensor.h"

namespace tercet::protocols {

using ring::Ring;
using ring::RingTensor;
using ring::Tile;

/// One role's part of one immutable version of a secret tensor. At a provider it is blank.
///
/// The secret is linear in each component, so sums, public factors and rearrangements act on the
/// components alone, the same way under every protocol.
class Share {
 public:
  using Map = std::function<RingTensor(const RingTensor&)>;

  Share() = default;
  /// Stands for a share where only its shape matters.
  static Share blank(const Ring& ring, const Shape& shape) {
    return Share(RingTensor::blank(ring, shape));
  }

  const Shape& shape() const { return parts_.at(0).shape(); }
  std::int64_t size() const { return parts_.at(0).size(); }
  /// Of an input that has only been rearranged so far: the holder who still knows it.
  std::optional<RoleId> owner() const {
    return known_ ? std::optional(known_->owner) : std::nullopt;
  }
  /// The secret at that holder, and blank elsewhere.
  RingTensor owners_value() const;
  /// True if no other tensor reads its memory.
  bool is_unshared() const;
  /// Draws an input's share now, and not when it is first read.
  void materialize() const { parts(); }
  /// True of copies, and false of anything that is derived.
  bool is_copy_of(const Share& other) const { return memo_ == other.memo_; }

  /// `map` must be linear.
  Share linear(const Map& map) const;
  /// `map` only moves, repeats or drops elements, or adds zeros. It may be called later.
  Share rearranged(const Map& map) const;
  Share reshape(const Shape& shape) const;
  Share rows(std::int64_t start, std::int64_t count) const;

  // The rest is for protocols alone. A test keeps it out of the layers above.

  /// That an owner knows a value halves the work of a product. `clear` is blank at the other roles.
  struct Known {
    RoleId owner;
    RingTensor clear;
    /// True at an owner who keeps no `clear`, because its own components sum to that.
    bool is_summed = false;
    /// Which of this holder's components is zero, if one is.
    std::optional<std::size_t> zero_part;
  };

  /// The holders have `opened`, which is the secret less a mask, and the dealer has the `mask`.
  /// Rearranging a share rearranges both, and so shows nobody anything new.
  struct KeptMask {
    RingTensor opened, mask;
  };

  explicit Share(RingTensor part, std::optional<Known> known = std::nullopt);
  explicit Share(std::vector<RingTensor> parts, std::optional<Known> known = std::nullopt);
  /// `make` gives the one component when it is first read. A weight that is only multiplied never
  /// takes that memory.
  Share(Known known, std::function<RingTensor()> make);

  /// Of the components.
  const Ring& ring() const { return parts_.at(0).ring(); }
  const std::vector<RingTensor>& parts() const;
  /// The first component. Summed over the holders, it gives the secret.
  const RingTensor& part() const { return parts().at(0); }
  const std::optional<Known>& known() const { return known_; }
  const std::optional<KeptMask>& kept_mask() const { return kept_mask_; }
  Share with(KeptMask kept) const;

  /// What the protocol remembers about this version, such as its mask. Copies share it, and every
  /// derived share starts without, so a mask can never hide two values.
  template <class Memo>
  Memo& memo() const {
    if (!memo_->has_value()) memo_->emplace<Memo>();
    return std::any_cast<Memo&>(*memo_);
  }

 private:
  struct Deferred {
    std::function<RingTensor()> make;
    std::vector<RingTensor> parts = {};
  };

  std::vector<RingTensor> parts_;  // blank if they are deferred
  std::shared_ptr<Deferred> deferred_;
  std::optional<Known> known_;
  std::optional<KeptMask> kept_mask_;
  std::shared_ptr<std::any> memo_;
};

Share operator+(const Share& x, const Share& y);
/// x + y, written over `x`, which must have the sum's shape and must not be read again.
Share add_over(const Share& x, const Share& y);
Share operator-(const Share& x, const Share& y);
Share operator-(const Share& x);
Share operator<<(const Share& x, int bits);
/// By a public factor, with broadcasting.
Share operator*(const Share& x, const RingTensor& factor);
/// Sums the middle axis of [outer, summed, inner], and keeps it with the size 1.
Share sum_middle(const Share& x);
Share gather(const Share& x, const Gather& gather);
Share concatenate(std::span<const Share> shares, std::size_t axis);

}  // namespace tercet::protocols
