#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ops/value.h"
#include "ring/bilinear.h"

namespace tercet::ops {

/// Tests, on shares, what operations assume of their operands.
///
/// A result that has wrapped can look like any other, so operands are tested, against bounds under
/// which the operation cannot wrap. Each test then reads values that the tests before it have
/// proved to be unwrapped, and so the first that should fail does. Nothing later can undo that in a
/// tag.
///
/// Nothing waits for a test before the verdict, so each runs on a fiber beside the computation.
class Guard {
 public:
  Guard() = default;
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  /// `x` has at most `Context::ring_bits` bits. Small tests wait, to share their rounds.
  void require_non_negative(const Context& context, const Share& x);
  /// `bits` are 0 or 1, and must be 1.
  void require_bits(const Context& context, const Share& bits);
  /// `Protocol::test_width`.
  void require_width(const Context& context, const Secret& x, int width);

  /// Bounds two settled operands so that their product cannot wrap, and gives its width.
  int require_factors(const Context& context, const ring::Bilinear& operation, const Value& x,
                      const Value& y);

  /// Of the tests so far that count for any of `audience`. It waits for them.
  protocols::Tag tag(const Context& context, Audience audience = everyone);

  /// For each of `audiences`, a share of 1 if its tests have all passed, and of 0 otherwise.
  /// Nothing if there has been no test.
  std::optional<Share> verdicts(const Context& context, std::span<const Audience> audiences);

 private:
  using Test = std::function<protocols::Tag()>;

  struct Runs {
    ring::Bilinear operation;
    ring::Bilinear::Side side;
    Shape other;
    std::int64_t terms;

    ring::RingTensor sums(const ring::RingTensor& x) const {
      return operation.sum_runs(x, side, other);
    }
  };

  /// The margins of one ring that wait for their comparison.
  struct Batch {
    Context context;
    std::map<Audience, std::vector<Share>> margins = {};
    std::int64_t size = 0;
  };

  /// Bounds the Euclidean norm of each run to below 2^(`width` - 1).
  void require_norms(const Context& context, const Value& x, const Runs& runs, int width);
  /// For each run, whether it passes that. Nothing if this way is not open.
  static std::optional<Share> norms_in_few_bits(const Context& context, const Share& x,
                                                const Runs& runs, int width);
  /// Has the owner of `x` bound the sum of each run's sizes to below 2^(`width` - 1).
  void require_own_sums(const Context& context, const Secret& x, const Runs& runs, int width);
  /// The owner of `x` tests it alone, and shares the answer like any other secret.
  void require_of_owner(const Context& context, const Secret& x, const Remembered::Test& key,
                        std::function<bool(const ring::RingTensor&)> passes);

  /// Runs `test` of `size` elements, unless its tag is `remembered`.
  void start_once(const Context& context, const std::shared_ptr<Remembered>& remembered,
                  const Remembered::Test& key, std::int64_t size, Test test);
  /// On a fiber, unless too much is under way already.
  void start(const Context& context, std::int64_t size, std::function<void()> work);
  void finish_tests();
  void add(const Context& context, Audience audience, const protocols::Tag& tag);
  void flush(int ring_bits);

  Fibers* fibers_ = nullptr;
  /// The tests on fibers, and the elements that they compare.
  std::int64_t running_ = 0, running_size_ = 0;
  std::map<int, Batch> batches_;  // by the ring's bits
  std::map<Audience, protocols::Tag> tags_;
};

/// Says that a function is defined only where `margin` >= 0. The guard checks that, and without it
/// `plain` fails with `complaint`.
void require_domain(const Context& context, const Share& margin, std::string_view complaint);

}  // namespace tercet::ops
