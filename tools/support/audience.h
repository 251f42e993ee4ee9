#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/role.h"
#include "session/roster.h"
#include "support/costs.h"
#include "tercet/error.h"
#include "tercet/plan.h"

namespace tercet::command {

/// Whoever follows a `tercet party` process.
class Audience {
 public:
  virtual ~Audience() = default;

  /// The role is about to read its inputs and connect.
  virtual void introduce(const session::Roster& roster, RoleId self, const Plan& plan) = 0;
  virtual void notice(const std::string& text) = 0;
  virtual void agreed() = 0;
  virtual void progress(double done) = 0;
  virtual void succeeded(const RoleCosts& costs, const std::vector<std::string>& outputs) = 0;
  virtual void failed(const Error& error) = 0;
};

/// Reads standard error.
std::unique_ptr<Audience> human_audience();

/// Reads the reports in `pipe`.
std::unique_ptr<Audience> launcher_audience(int pipe);

}  // namespace tercet::command
