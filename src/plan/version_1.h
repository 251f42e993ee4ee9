#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tercet/plan.h"

// Version 1 of the plan format has only secret inputs. Its training steps stand for the other
// kinds, and for a state that nobody receives, by names that no role can have.

namespace tercet::plan {

/// A plan without its instructions.
struct Interface {
  std::map<std::string, std::string> notes;
  std::vector<Plan::Input> inputs;
  /// Of each output.
  std::vector<std::vector<std::string>> recipients;
};

Interface from_version_1(Interface old);

/// Nothing if version 1 cannot say it.
std::optional<Interface> to_version_1(const Plan& plan);

}  // namespace tercet::plan
