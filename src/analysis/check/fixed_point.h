#pragma once

#include <cstdint>
#include <vector>

#include "ops/guard.h"
#include "plan/program.h"
#include "runtime/roster.h"

namespace tercet::check {

/// A program's arithmetic under a protocol that one role can run alone: `plain`, or one on shapes
/// alone.
class FixedPoint {
 public:
  FixedPoint(const plan::Program& program, const runtime::Roster& roster,
             protocols::Protocol& protocol);
  FixedPoint(const FixedPoint&) = delete;
  FixedPoint& operator=(const FixedPoint&) = delete;

  const ops::Context& context() const { return context_; }

  ops::Value share(const ring::RingTensor& encoded, DType dtype);
  ops::Value share(const Array& values, DType dtype);

  /// Runs one instruction, on `batch` rows together. So the caller needs no weight before its use.
  ops::Value run(int index, std::vector<ops::Value> operands, std::int64_t batch);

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
