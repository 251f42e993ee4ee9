#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/role.h"
#include "runtime/roster.h"
#include "support/costs.h"
#include "tercet/error.h"
#include "tercet/plan.h"

namespace tercet::command {

/// Whoever follows a `tercet party` process.
class PartyReporter {
 public:
  virtual ~PartyReporter() = default;

  /// The role is about to read its inputs and connect.
  virtual void introduce(const runtime::Roster& roster, RoleId self, const Plan& plan) = 0;
  virtual void notice(const std::string& text) = 0;
  virtual void agreed() = 0;
  virtual void progress(double done) = 0;
  virtual void succeeded(const RoleCosts& costs, const std::vector<std::string>& outputs) = 0;
  virtual void failed(const Error& error) = 0;
};

/// Reads standard error.
std::unique_ptr<PartyReporter> human_audience();

/// Reads the reports in `pipe`.
std::unique_ptr<PartyReporter> launcher_audience(int pipe);

}  // namespace tercet::command
