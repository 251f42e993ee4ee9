#pragma once

#include <chrono>

// The library's side of `Watch`. All of it is for the calling thread, and does nothing without one.

namespace tercet {

constexpr std::chrono::milliseconds progress_interval{100};

/// Marks a call that may take long. Only the outermost one counts.
class LongCall {
 public:
  LongCall();
  LongCall(const LongCall&) = delete;
  LongCall& operator=(const LongCall&) = delete;
  ~LongCall();

 private:
  bool is_outermost_;
};

/// Inside a long call, reports to the watch if that is due. It throws what the watch does.
void report_progress();
/// The same, with the part that is done by now.
void report_progress(double done);

}  // namespace tercet
