#pragma once

#include <map>
#include <optional>
#include <string>

#include "tercet/plan.h"
#include "worker/committee.h"

// A proposal is a plan whose notes tie it to a committee, a client and versions of published data.
// Its SHA-256 covers those, and is what an owner approves.

namespace tercet::worker {

/// Starts the key of each such note.
inline const std::string bound_prefix = "bound to ";

/// `versions` is by the name of the plan's input.
Plan propose(const Plan& plan, const Committee& committee, const Principal& client,
             const std::map<std::string, std::string>& versions);

bool is_proposal(const Plan& plan);
/// Refuses a plan that was proposed for another committee or client.
void require_proposed_for(const Plan& plan, const Committee& committee, const Principal& client);

/// The version that a proposal names for an input, if that is published data.
std::optional<std::string> version_of(const Plan& plan, const Plan::Input& input);
/// An input of alice's stands for her "ages" if it is called "ages" or "alice/ages".
std::string published_name(const Plan::Input& input);

}  // namespace tercet::worker
