#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tercet/session.h"
#include "tercet/training.h"

namespace tercet::backend {

/// What a label may be.
struct Classes {
  std::int64_t count;
  std::optional<std::int64_t> ignored;

  bool has(std::int64_t label) const { return (label >= 0 && label < count) || label == ignored; }
  Classes common_with(const Classes& other) const {
    Classes common{std::min(count, other.count), {}};
    for (const std::optional<std::int64_t>& label : {ignored, other.ignored}) {
      if (label && has(*label) && other.has(*label) && !common.has(*label)) common.ignored = label;
    }
    return common;
  }
};

/// The training step that this thread is recording.
struct Trace {
  TrainingBuilder builder;
  int frac_bits;
  /// For each table of labels or indices: what all its uses allow.
  std::map<std::string, Classes> labels = {};
};

/// Null if there is none.
inline Trace*& current_trace() {
  thread_local Trace* trace = nullptr;
  return trace;
}

/// The fractional bits that `x` will be computed with.
inline int frac_bits_of(const Tensor& x) {
  if (const std::optional<Session> session = Session::of(x)) return session->settings().frac_bits;
  return current_trace() != nullptr ? current_trace()->frac_bits : training_frac_bits;
}

}  // namespace tercet::backend
