#pragma once

#include "tercet/session.h"
#include "tercet/training.h"

namespace tercet::backend {

/// The training step that this thread is recording.
struct Trace {
  TrainingBuilder builder;
  int frac_bits;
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
