#include "base/progress.h"

#include <algorithm>
#include <utility>

#include "base/fibers.h"
#include "tercet/watch.h"

namespace tercet {
namespace {

using Clock = std::chrono::steady_clock;

/// Since 1 means that the call has ended.
constexpr double almost_done = 0.999;

struct Watched {
  const std::function<void(double)>* on_progress = nullptr;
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

Watch::Watch(std::function<void(double)> on_progress)
    : on_progress_(std::move(on_progress)),
      earlier_(std::exchange(watched().on_progress, &on_progress_)) {}

Watch::~Watch() { watched().on_progress = earlier_; }

LongCall::LongCall() : is_outermost_(!watched().is_in_call) {
  if (is_outermost_)
    watched() = {watched().on_progress, true, false, 0, Clock::now() + progress_interval};
}

LongCall::~LongCall() {
  if (!is_outermost_) return;
  Watched& state = watched();
  state.is_in_call = false;
  try {
    if (state.has_reported && state.on_progress != nullptr) (*state.on_progress)(1);
  } catch (...) {
    return;  // nothing is left to stop
  }
}

void report_progress() {
  Watched& state = watched();
  if (state.on_progress == nullptr || !state.is_in_call || Clock::now() < state.due) return;
  state.has_reported = true;
  state.due = Clock::time_point::max();  // a watch that throws is not asked again in this call
  call_on_thread_stack([&] { (*state.on_progress)(state.done); });
  state.due = Clock::now() + progress_interval;
}

void report_progress(double done) {
  watched().done = std::clamp(done, 0.0, almost_done);
  report_progress();
}

}  // namespace tercet
