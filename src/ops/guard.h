#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "ops/value.h"
#include "ring/bilinear.h"

namespace tercet::ops {

/// Counts, on shares, the elements that break what an operation assumes of its operands.
///
/// A result that has wrapped can look like any other, so operands are checked, against bounds
/// under which the operation cannot wrap. Each check then reads values that the checks before it
/// have proved to be unwrapped, and so the first that should fail does. A comparison gives 0 or 1
/// whatever it is given, so nothing later can take that failure off the count.
///
/// Nothing waits for a check before the verdict, so each runs on a fiber beside the computation.
class Guard {
 public:
  Guard() = default;
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  /// `x` has at most `Context::ring_bits` bits. Small checks wait, to share their rounds.
  void require_non_negative(const Context& context, const Share& x);

  void require_width(const Context& context, const Secret& x, int width);

  /// Bounds two settled operands so that their product cannot wrap, and gives its width.
  int require_factors(const Context& context, const ring::Bilinear& operation, const Value& x,
                      const Value& y);

  /// A share of the number of failures so far.
  Share failures(const Context& context);

  /// A share of 1 if nothing has failed, and of 0 otherwise.
  Share verdict(const Context& context);
  /// One such bit for each of `holders`, from the checks that count for it.
  Share verdicts(const Context& context, std::span<const RoleId> holders);

 private:
  struct Runs {
    ring::Bilinear operation;
    ring::Bilinear::Side side;
    Shape other;
    std::int64_t terms;
  };

  /// Bounds the Euclidean norm of each run to below 2^(`width` - 1).
  void require_norms(const Context& context, const Value& x, const Runs& runs, int width);

  /// Runs a check of `size` elements, on a fiber unless too much is under way already.
  void start(const Context& context, std::int64_t size, std::function<void()> check);
  void finish_checks(const Context& context);

  /// `passed` holds 0 and 1.
  void count(const Context& context, Audience audience, const Share& passed);
  /// The owner of an input checks alone that `clear` fits `width` bits, and shares the answer like
  /// any other secret.
  void count_own(const Context& context, RoleId owner, const ring::RingTensor& clear, int width);
  void flush(const Context& context);

  /// Of the checks that count for any of `audience`.
  Share failures_for(const Context& context, Audience audience);

  Fibers* fibers_ = nullptr;
  /// The checks on fibers, and their elements.
  std::int64_t running_ = 0, running_size_ = 0;
  std::map<Audience, std::vector<Share>> waiting_;
  std::int64_t waiting_size_ = 0;
  std::map<Audience, Share> failures_;
  std::int64_t checked_ = 0;
};

/// Says that a function is defined only where `margin` >= 0. The guard checks that, and `plain`
/// fails with `complaint`.
void require_domain(const Context& context, const Share& margin, std::string_view complaint);

}  // namespace tercet::ops
