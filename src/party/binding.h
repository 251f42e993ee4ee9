#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/role.h"
#include "committee/session_file.h"
#include "party/training/learner.h"
#include "provider/links.h"
#include "provider/material/format.h"
#include "tercet/plan.h"

// What stored material is bound to. The wording is part of the file format, and so is kept apart
// from the handshake's.

namespace tercet::party {

/// The terms of a store besides those of `binding_of`.
constexpr const char* dealing_subject = "dealing";
constexpr const char* batch_subject = "batch";
constexpr const char* recipe_subject = "recipe";

/// Only material for training has it.
constexpr const char* steps_subject = "steps";

/// Terms of `binding_of` that only a session with that setting has.
constexpr const char* guard_subject = "guard";
constexpr const char* max_abs_subject = "max_abs";

/// The plan, the settings, the roles with their keys, and whose material it is.
provider::StoreTerms binding_of(const committee::SessionFile& session, RoleId holder,
                                const Plan& plan);

/// What one stored run is for.
struct Need {
  /// `batch_subject` or `steps_subject`, and its value.
  std::string subject, value;
  runtime::BlankRun run;
};

Need need_of(const runtime::Roster& roster, const Plan& plan, std::int64_t batch);
/// Its value is the argument of `--steps`.
Need need_of(const runtime::Roster& roster, const training::Step& step, const Schedule& schedule,
             training::StepRange range);

/// A digest of the envelopes that each holder is dealt. Their labels cover all that is drawn from
/// the seeds too, so a version that deals differently has another recipe.
std::string recipe_of(const std::vector<std::vector<provider::Envelope>>& dealt);

/// Refuses a protocol whose provider cannot deal ahead of time, and says why.
void require_offline_phase(const runtime::Roster& roster);

}  // namespace tercet::party
