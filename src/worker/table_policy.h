#pragma once

#include <map>
#include <string>

#include "committee/quorum.h"
#include "tercet/plan.h"
#include "tercet/settings.h"
#include "worker/policy.h"

// What the owner of a table demands of a plan, beyond approving it.

namespace tercet::worker {

/// Among the counts of runs: what has been spent of the budget of "OWNER/NAME".
inline std::string budget_key(const std::string& table) { return "epsilon of " + table; }

/// Refuses a plan that breaks the rules of one of this worker's tables. For each of those that has
/// a budget it gives that, and what the plan takes of it. `label` is of all the plan's inputs.
std::map<std::string, committee::Approval> check_tables(const Policy& policy, const Plan& plan,
                                                        const Label& label, const Principal& client,
                                                        const Settings& settings);

}  // namespace tercet::worker
