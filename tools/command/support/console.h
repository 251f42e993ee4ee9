#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "tercet/error.h"
#include "tercet/statistics.h"

namespace tercet::command {

/// The exception that is being handled, as the failure that the command ends with.
Error current_error();

/// Writes "tercet: message" to standard error, with nothing in it that steers a terminal.
void print_message(std::string_view message);

bool is_terminal(int descriptor);

/// "812 B", "3.4 MB".
std::string in_bytes(std::int64_t bytes);

/// "0.21 s, 14 rounds, 3.4 MB sent", for all phases together.
std::string cost_summary(const Statistics& statistics);

/// A line on standard error that is redrawn as the work goes on, and erased at the end. It shows
/// only on a terminal, and only once the work has lasted long enough to need it.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  /// `done` goes from 0 to 1. The clock starts at the first call.
  void show(double done);
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  bool enabled_;
  bool visible_ = false;
  Clock::time_point start_;
  Clock::time_point next_drawing_;
};

}  // namespace tercet::command
