#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "plan/program.h"
#include "tercet/plan.h"

namespace tercet {

/// `inputs` and `outputs` go with the program's inputs and results, in order.
struct Plan::Contents {
  plan::Program program;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::map<std::string, std::string> notes;
};

struct PlanAccess {
  using Contents = Plan::Contents;

  static Plan wrap(Contents contents) {
    return Plan(std::make_shared<const Contents>(std::move(contents)));
  }
  static const plan::Program& program(const Plan& plan) { return plan.contents_->program; }
};

namespace plan {

/// As its kind says.
Tensor declare(PlanBuilder& builder, const Plan::Input& input);

}  // namespace plan
}  // namespace tercet
