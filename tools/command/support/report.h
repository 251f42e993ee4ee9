#pragma once

#include <optional>
#include <string>

#include "support/costs.h"
#include "tercet/error.h"

// What a launched role tells the launcher, through a pipe. Both ends are the same executable.

namespace tercet::command {

/// The role has read its files and agreed with the others.
void report_agreed(int pipe);
void report_progress(int pipe, double done);
void report_success(int pipe, const RoleCosts& costs);
void report_failure(int pipe, const Error& error);

/// All that a role has reported so far.
class Report {
 public:
  /// Takes in what `pipe` holds, which must be ready. False once the role has closed it.
  bool read_from(int pipe);

  bool agreed() const { return agreed_; }
  double progress() const { return progress_; }
  const std::optional<RoleCosts>& costs() const { return costs_; }
  const std::optional<Error>& failure() const { return failure_; }

 private:
  std::string unread_;
  bool agreed_ = false;
  double progress_ = 0;
  std::optional<RoleCosts> costs_;
  std::optional<Error> failure_;
};

}  // namespace tercet::command
