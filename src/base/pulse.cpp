#include "base/pulse.h"

#include <algorithm>
#include <utility>

#include "tercet/watch.h"

namespace tercet {
namespace {

using Clock = std::chrono::steady_clock;

/// Since 1 means that the call has ended.
constexpr double almost_done = 0.999;

struct Watched {
  const std::function<void(double)>* on_pulse = nullptr;
  bool is_in_call = false;
  bool has_reported = false;
  double done = 0;
  Clock::time_point due;
};

Watched& watched() {
  thread_local Watched state;
  return state;
}

}  // namespace

Watch::Watch(std::function<void(double)> on_pulse)
    : on_pulse_(std::move(on_pulse)), earlier_(std::exchange(watched().on_pulse, &on_pulse_)) {}

Watch::~Watch() { watched().on_pulse = earlier_; }

LongCall::LongCall() : is_outermost_(!watched().is_in_call) {
  if (is_outermost_)
    watched() = {watched().on_pulse, true, false, 0, Clock::now() + time_between_pulses};
}

LongCall::~LongCall() {
  if (!is_outermost_) return;
  Watched& state = watched();
  state.is_in_call = false;
  try {
    if (state.has_reported && state.on_pulse != nullptr) (*state.on_pulse)(1);
  } catch (...) {
    return;  // nothing is left to stop
  }
}

void pulse() {
  Watched& state = watched();
  if (state.on_pulse == nullptr || !state.is_in_call || Clock::now() < state.due) return;
  state.has_reported = true;
  state.due = Clock::time_point::max();  // a watch that throws is not asked again in this call
  (*state.on_pulse)(state.done);
  state.due = Clock::now() + time_between_pulses;
}

void pulse(double done) {
  watched().done = std::clamp(done, 0.0, almost_done);
  pulse();
}

}  // namespace tercet
