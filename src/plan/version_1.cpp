#include "plan/version_1.h"

#include <algorithm>

#include "plan/contents.h"

namespace tercet::plan {
namespace {

using InputKind = Plan::Input::Kind;
using Names = std::vector<std::string>;

const std::string every_role = "(everyone)";
const std::string starts_as_zeros = "(zeros)";
const Names no_recipient{"(nobody)"};

bool is_training_step(const Interface& old) {
  return old.notes.contains("training") &&
         std::ranges::count(old.inputs, every_role, &Plan::Input::owner) > 0;
}

bool needs_version_2(const Instruction& instruction) {
  return !instruction.further.empty() ||
         std::ranges::any_of(instruction.type.dims,
                             [](const Dim& dim) { return dim.is_open() && !dim.batched(); });
}

}  // namespace

Interface from_version_1(Interface old) {
  if (!is_training_step(old)) return old;
  for (Plan::Input& input : old.inputs) {
    if (input.owner != every_role && input.owner != starts_as_zeros) continue;
    input.kind = input.owner == every_role ? InputKind::public_value : InputKind::state;
    input.owner.clear();
  }
  std::ranges::replace(old.recipients, no_recipient, Names());
  return old;
}

std::optional<Interface> to_version_1(const Plan& plan) {
  if (std::ranges::any_of(PlanAccess::program(plan).instructions, needs_version_2))
    return std::nullopt;
  Interface old{plan.notes(), plan.inputs(), {}};
  bool has_stand_ins = false;
  for (Plan::Input& input : old.inputs) {
    if (!input.owner.empty()) continue;
    input.owner = input.kind == InputKind::public_value ? every_role : starts_as_zeros;
    has_stand_ins = true;
  }
  for (const Plan::Output& output : plan.outputs()) {
    old.recipients.push_back(output.recipients.empty() ? no_recipient : output.recipients);
    has_stand_ins |= output.recipients.empty();
  }
  if (has_stand_ins && !is_training_step(old)) return std::nullopt;
  return old;
}

}  // namespace tercet::plan
