#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/require.h"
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

/// A parameter that the optimiser of a traced step changes.
struct TracedParameter {
  std::string name;
  /// Its learning rate while it is traced.
  double rate;
  /// The optimiser is about to write it, and has written it.
  bool is_stepping = false, is_stepped = false;

  void require_optimizer(bool is_optimizer) const {
    require(is_optimizer,
            "a traced step changes the parameter {} by more than its optimiser, which the plan "
            "would multiply by the learning rate; clamp or scale a copy in the forward pass",
            name);
  }
};

/// The training step that this thread is recording.
struct Trace {
  TrainingBuilder builder;
  int frac_bits;
  /// For each table of labels or indices: what all its uses allow.
  std::map<std::string, Classes> labels = {};
  /// By the address of their storage.
  std::map<const void*, TracedParameter> parameters = {};
};

/// Null if there is none.
inline Trace*& current_trace() {
  thread_local Trace* trace = nullptr;
  return trace;
}

/// Null if that storage is not one's.
inline TracedParameter* traced_parameter(const void* storage) {
  if (current_trace() == nullptr) return nullptr;
  const auto found = current_trace()->parameters.find(storage);
  return found == current_trace()->parameters.end() ? nullptr : &found->second;
}

/// The fractional bits that `x` will be computed with.
inline int frac_bits_of(const Tensor& x) {
  if (const std::optional<Session> session = Session::of(x)) return session->settings().frac_bits;
  return current_trace() != nullptr ? current_trace()->frac_bits : training_frac_bits;
}

}  // namespace tercet::backend
