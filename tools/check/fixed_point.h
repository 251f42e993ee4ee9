#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ops/guard.h"
#include "plan/program.h"
#include "session/roster.h"

namespace tercet::check {

/// A program's arithmetic under a protocol that one role can run alone: `plain`, or a rehearsal.
class FixedPoint {
 public:
  using Observer = std::function<void(int, const ops::Value&)>;

  FixedPoint(const plan::Program& program, const session::Roster& roster,
             protocols::Protocol& protocol);
  FixedPoint(const FixedPoint&) = delete;
  FixedPoint& operator=(const FixedPoint&) = delete;

  const ops::Context& context() const { return context_; }

  ops::Value share(const ring::RingTensor& encoded, DType dtype);
  ops::Value share(const Array& values, DType dtype);

  /// Runs every instruction once and in order, on all rows together.
  std::vector<ops::Value> evaluate(std::vector<ops::Value> inputs, std::int64_t batch,
                                   const Observer& on_value);

  /// Under `plain`: a value in float64, as it stands, which leaves any truncation owed.
  Array read(const ops::Value& value) const;

  /// Under `plain`: true if there is a guard, and one of its checks so far has failed.
  bool guard_objects() const;

 private:
  const plan::Program& program_;
  ops::Guard guard_;
  ops::Context context_;
};

}  // namespace tercet::check
