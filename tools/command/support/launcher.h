#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/roster.h"
#include "support/costs.h"
#include "tercet/plan.h"

namespace tercet::command {

/// By role, its own options for `tercet party`, such as "--input=x=x.npy". A role may have none.
using RoleOptions = std::map<std::string, std::vector<std::string>>;

/// Runs `plan` on this machine as an agreed job: each role is a `tercet party` process with a
/// throw-away key, and they talk TLS on loopback. Shows progress on a terminal.
///
/// If a role fails, it throws the root cause and not what the others made of it. No process
/// outlives the call or this process, and the keys are gone as soon as the roles have agreed.
CostsByRole launch(const runtime::Roster& roster, const Plan& plan, const RoleOptions& options);

}  // namespace tercet::command
