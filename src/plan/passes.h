#pragma once

#include "plan/program.h"

namespace tercet::plan {

/// A cheaper program with the same inputs and results. Every role derives it from the agreed plan.
Program optimize(Program program);

}  // namespace tercet::plan
