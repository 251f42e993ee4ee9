#pragma once

#include <map>
#include <optional>
#include <string>

#include "committee/committee.h"
#include "tercet/plan.h"
#include "worker/request.h"

// A proposal is a plan whose notes tie it to a committee, a client, and the version and contents of
// published data. Its SHA-256 covers those, and is what an owner approves.

namespace tercet::worker {

/// Starts the key of each such note.
inline const std::string bound_prefix = "bound to ";

/// `published` is by the name of the plan's input. `batch` is the size that this data has, if any.
Plan propose(const Plan& plan, const Committee& committee, const Principal& client,
             const std::map<std::string, Published>& published, std::optional<std::int64_t> batch);

bool is_proposal(const Plan& plan);
bool is_proposed_with_guard(const Plan& plan);
/// Refuses a plan that was proposed for another committee or client.
void require_proposed_for(const Plan& plan, const Committee& committee, const Principal& client);

/// The version that a proposal names for an input, if that is published data.
std::optional<std::string> version_of(const Plan& plan, const Plan::Input& input);
/// The `Published::stamp` that it names for an input, if any.
std::optional<std::string> stamp_of(const Plan& plan, const Plan::Input& input);
/// The batch size that it names, if any, as text.
std::optional<std::string> batch_of(const Plan& plan);
/// An input of alice's stands for her "ages" if it is called "ages" or "alice/ages".
std::string published_name(const Plan::Input& input);

}  // namespace tercet::worker
