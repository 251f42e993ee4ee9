#pragma once

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/role.h"
#include "crypto/linear_hash.h"
#include "protocols/share.h"
#include "provider/links.h"
#include "provider/material.h"
#include "ring/bilinear.h"
#include "tercet/settings.h"

namespace tercet::protocols {

/// The numbers of at most k `bits` bits, with a sign or without.
struct Bounds {
  int bits;
  bool is_signed = false;
  /// Far cheaper, but a cheater may bring any number of `slack` more bits, which the ring must
  /// hold.
  bool is_loose = false;

  static constexpr int slack = 2;
};

/// `value` is blank at every role but `owner`.
struct Input {
  RoleId owner;
  RingTensor value;
  /// If the protocol catches cheats, the share is within them, whatever the owner sends.
  std::optional<Bounds> bounds = std::nullopt;
};

struct Product {
  ring::Bilinear operation;
  Share x, y;
  /// Asks for twice the product, where `Protocol::doubles_cheaply`.
  bool is_doubled = false;
};

struct Output {
  Share value;
  std::vector<RoleId> recipients;
};

/// The secret bits [x >= 0], in whatever form the protocol that made them likes.
struct Sign {
  Shape shape;
  std::any bits;
};

/// A secret permutation that gives each row its rank, in whatever form the protocol that made it
/// likes. It serves in all of that protocol's rings. No caller can make one of its own numbers,
/// since the protocol may open it after a shuffle, which hides nothing but a true permutation.
struct Ranking {
  std::any permutation;
};

enum class Move { to_ranks, from_ranks };

/// The low `bits` bits of each of a flat tensor's elements, as an unsigned number.
struct SortKey {
  Share values;
  int bits;
};

struct Rectified {
  Share quotient;
  Sign sign;
  Share positive_part;
};

/// A smooth function of x modulo n·2^`low_bits`, with a column of `table` for each of the n
/// multiples of 2^`low_bits`. With x = (i + t)·2^`low_bits`, column i must serve every |t| < 1.
struct Grid {
  int low_bits;
  /// Signed numbers. Row k holds the coefficients of t^k, unless there is a `series`.
  RingTensor table;
  /// The fractional bits with which each row's factor is needed. They do not rise.
  std::vector<int> factor_bits;
  /// For an exponential, whose one row is multiplied by g(t + 1): the coefficients of g from 0 to
  /// 1, which are positive and have `series_bits` fractional bits. g(a + b) is g(a)·g(b).
  std::optional<RingTensor> series = std::nullopt;

  /// The fractional bits that the result has beyond the table's.
  int added_scale() const { return factor_bits.at(0); }
  int series_bits() const { return added_scale() + 6; }
};

/// This role's share of whether some tests have passed. Alone it says nothing, and it is never
/// opened. A new one stands for no test.
struct Tag {
  /// The XOR of all roles' is zero if they have.
  crypto::Digest digest = {};
  /// In its place under a modulus or with MACs: how many have failed.
  Share failures = {};
};

/// What a protocol is started with.
struct Setup {
  /// To the holders, who come first, and then to the provider, if one takes part.
  provider::Links links;
  Ring ring;
  int holders;
  /// Stands in for the provider. It must outlive the protocol.
  provider::Material* stored = nullptr;
};

/// Under a modulus that is not a power of two, masks are this many bits wider than what they hide.
constexpr int statistical_margin = 40;

/// Values of `width` bits need a modulus above 2 to this power: their sum with a mask must not
/// wrap.
constexpr int smallest_modulus_bits(int width) { return width + statistical_margin + 1; }

/// One role's side of a protocol whose values have k bits: see `width`. All roles, a provider too,
/// make the same calls in the same order.
///
/// All items of a batch share a call's rounds. Those do not depend on the size of its tensors,
/// except where MACs would not fit the memory. Inside its stated range no call fails by chance;
/// outside it, only `plain` notices.
class Protocol {
 public:
  /// With `fibers`, it promises to call `Links::next_round` in each round.
  explicit Protocol(const Ring& ring, Fibers* fibers = nullptr) : ring_(ring), fibers_(fibers) {}
  Protocol(const Protocol&) = delete;
  Protocol& operator=(const Protocol&) = delete;
  virtual ~Protocol() = default;

  const Ring& ring() const { return ring_; }
  /// k: the ring's width, or what a modulus leaves beside the statistical margin, which may be
  /// nothing. It bounds truncations and comparisons; sums and products are exact in any ring.
  int width() const;

  /// On which calls may be under way together, and share their rounds. Null if they may not.
  Fibers* fibers() const { return fibers_; }

  /// The same protocol in another power-of-two ring, with the same links, streams and tags.
  Protocol& in(const Ring& ring);

  /// True if `resize` can drop bits, since each holder shifts its share alone.
  virtual bool shifts_alone() const { return false; }
  /// True if truncating a value costs less than comparing the bits that this drops.
  virtual bool truncates_before_pooling() const { return false; }

  virtual std::vector<Share> input(std::span<const Input> inputs) = 0;

  /// A public value as a share. No communication.
  virtual Share constant(const RingTensor& value) = 0;

  /// Exact in the ring. A share that is used again is not masked or sent again.
  virtual std::vector<Share> multiply(std::span<const Product> products) = 0;

  /// True if twice the product of such operands takes fewer multiplications than the product.
  virtual bool doubles_cheaply(const Share& /*x*/, const Share& /*y*/) const { return false; }

  /// The same secrets, masked now for all later products. They keep their masks when they are
  /// rearranged, narrowed, or joined to others of their kind. At most one round, and none if all
  /// have one.
  virtual std::vector<Share> keep_masks(std::span<const Share> values) {
    return {values.begin(), values.end()};
  }

  /// x / 2^bits, off by less than one unit. Needs -2^(k-2) <= x < 2^(k-2) and 0 < bits <= k-2.
  virtual Share truncate(const Share& x, int bits, Rounding rounding) = 0;

  /// x in the ring of `target`, which `in` gave. A narrower ring takes no communication, and may
  /// also have x / 2^`dropped`, rounded at random. A wider one has the needs of `truncate`.
  virtual Share resize(const Share& x, Protocol& target, int dropped) = 0;

  /// Needs -2^(width-1) <= x < 2^(width-1) and 2 <= width <= k. Narrower is cheaper.
  virtual Sign sign(const Share& x, int width) = 0;

  /// The bits as 0 and 1.
  virtual Share to_integer(const Sign& sign) = 0;

  /// Each value where its bit is set, and 0 elsewhere. All have the shape of `sign`.
  virtual std::vector<Share> select(const Sign& sign, std::span<const Share> values) = 0;

  /// max(x, 0), with the needs of `sign`.
  virtual Share relu(const Share& x, int width) { return select(sign(x, width), {&x, 1})[0]; }

  /// `relu` of `truncate`, whose result has `width` bits: at most k - `bits`.
  virtual Share truncate_relu(const Share& x, int bits, Rounding rounding, int width) {
    return relu(truncate(x, bits, rounding), width);
  }

  /// `truncate_relu`, where `bits` may be 0, along with what it found on its way.
  virtual Rectified rectify(const Share& x, int bits, Rounding rounding, int width);

  /// [x = 0], as 0 and 1. Needs |x| < 2^(width-1) and 2 <= width <= k.
  virtual Share is_zero(const Share& x, int width);

  /// K step functions of each element, as [K, x.size()]: row i is the sum of `rises[i][j]` over
  /// the j with x >= `thresholds[j]`. Each x - `thresholds[j]` has the needs of `sign`.
  virtual Share steps(const Share& x, int width, const RingTensor& thresholds,
                      const RingTensor& rises);

  /// The entries of a public, flat `table` of 2^w elements. Needs 0 <= index < 2^w and 0 < w < k.
  virtual Share look_up(const Share& index, const RingTensor& table);

  /// The stable order by `keys`, of which the first counts most. Each run of `segment` rows is
  /// sorted apart. There is at least one row, and a key has from 1 to k bits.
  virtual Ranking rank(std::span<const SortKey> keys, std::int64_t segment);
  /// A uniform order that no role knows.
  virtual Ranking shuffle(std::int64_t rows);
  /// Moves the first axis of x. Exact in the ring.
  virtual Share reorder(const Share& x, const Ranking& ranking, Move move);

  /// The sum of what `draw` gives each holder, which it calls only there. Nobody learns a term,
  /// and each has `width` signed bits.
  virtual Share sum_of_draws(const Shape& shape, int width,
                             const std::function<RingTensor()>& draw);

  // Only a protocol that `shifts_alone` has the next two.

  /// The column of a public `table` at each index, as [rows, index.size()]. The number of columns
  /// is a power of two, and the index counts modulo that, so it may be from another ring.
  virtual Share columns(const Share& index, const RingTensor& table);

  /// The function at x, in the ring of `target`, which `in` gave. For degree d it is off by less
  /// than 4(d + 1) + 3d(d + 1)/4 of the table's units.
  virtual Share interpolate(const Share& x, const Grid& grid, Protocol& target);

  /// Passes if every element fits `width` - `test_slack()` signed bits, and fails if any is not
  /// within three quarters of what `width` bits hold. Between those, it may do either. Needs
  /// `test_slack()` < `width` < k. Under a modulus it is exact, and x must fit k - 1 bits.
  virtual Tag test_width(const Share& x, int width) = 0;
  virtual int test_slack() const { return 2; }
  /// Passes if all of `bits`, which are 0 or 1, are 1.
  virtual Tag test_bits(const Share& bits) = 0;
  /// Passes if both do, even if they are the same. No round.
  virtual Tag merge(const Tag& x, const Tag& y) = 0;
  /// For each tag, 1 if it passes and 0 otherwise. It is wrong with a chance below 2^-62,
  /// or below 2^-40 with MACs.
  virtual Share verdicts(std::span<const Tag> tags) = 0;

  /// True if it fails at a value that it sees out of range, unless a test has found one before.
  virtual bool checks_assumptions() const { return false; }
  /// Says that the caller's result is wrong unless x >= 0. Only a protocol that sees values can
  /// act on that: it fails with `complaint`.
  virtual void assume_non_negative(const Share& /*x*/, std::string_view /*complaint*/) {}
  /// The same, unless x fits `width` signed bits.
  virtual void assume_width(const Share& /*x*/, int /*width*/, std::string_view /*complaint*/) {}

  /// Each value, blank unless this role is among its recipients, who learn no one's share. A
  /// protocol that catches cheats throws before this, `for_client` or `save` gives anything.
  virtual std::vector<RingTensor> reveal(std::span<const Output> outputs) = 0;

  /// This role's side of a client's `ProtocolInfo::split` and `join`, which only protocols that
  /// keep secrets have. The caller holds `part` to its size. At most one round.
  virtual std::size_t size_from_client(const Shape& shape) const;
  virtual Share from_client(const Buffer& part, const Shape& shape);
  /// All parts together give `x`, and nothing of its shares.
  virtual Buffer for_client(const Share& x);

  /// What this role must store to have `x` again in another session. The first tensor is in this
  /// ring and of x's shape. None holds a mask or a key that has another use.
  virtual std::vector<RingTensor> save(const Share& x) { return x.parts(); }
  virtual Share load(const std::vector<RingTensor>& saved) { return Share(saved); }

  /// The same secret in shares that are independent of these. At most one round.
  virtual Share refresh(const Share& x) { return x; }

 protected:
  /// For `in`, which asks once for each ring.
  virtual std::unique_ptr<Protocol> copy_in(const Ring& ring) = 0;

 private:
  Ring ring_;
  Fibers* fibers_;
  Protocol* original_ = this;
  std::map<int, std::unique_ptr<Protocol>> copies_;  // by width, at the original
};

}  // namespace tercet::protocols
