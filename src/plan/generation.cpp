#include "plan/generation.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/contents.h"
#include "tercet/operations.h"

namespace tercet::plan::generation {
namespace {

Plan plan_of(const Plan& whole, Step step) {
  PlanBuilder builder;
  NamedTensors arguments;
  for (const Plan::Input& input : brought_to(step))
    arguments.emplace(input.name, declare(builder, input));
  if (step == Step::sampled) arguments.emplace(draw.name, declare(builder, draw));
  for (const Plan::Input& other : {prompt, token, inverse_temperature, top_k, draw}) {
    const Tensor zero = cast(constant(Array::scalar(false)), other.dtype);
    arguments.emplace(other.name, broadcast_to(zero, other.dims));
  }
  std::vector<std::string> states;
  for (const Plan::Input& input : whole.inputs()) {
    if (arguments.contains(input.name)) continue;
    require(!has_open_size(input.dims), "a plan that generates tokens has no open size");
    arguments.emplace(input.name, declare(builder, input));
    if (input.kind == Plan::Input::Kind::state) states.push_back(input.name);
  }

  NamedTensors no_state;
  const NamedTensors results = whole.call(arguments, no_state);
  const auto result = [&](const std::string& name) {
    require(results.contains(name), "a plan that generates tokens needs the output {:?}", name);
    return results.at(name);
  };
  if (step != Step::prompt) {
    const Tensor next = result(step == Step::greedy ? greedy_token : sampled_token);
    builder.output(listed_output, reshape(astype(next, token.dtype), token.dims), {token.owner});
  }
  for (const std::string& state : states)
    builder.update(state, result(step == Step::prompt ? after_prompt(state) : state));
  return builder.build();
}

}  // namespace

std::optional<std::int64_t> context_of(const Plan& plan) {
  const auto rows = std::ranges::find(plan.inputs(), filled, &Plan::Input::name);
  if (!plan.notes().contains(note) || rows == plan.inputs().end() || rows->dims.size() != 1)
    return std::nullopt;
  return rows->dims[0].factor() + 1;
}

std::vector<Plan::Input> brought_to(Step step) {
  if (step == Step::sampled) return {token, inverse_temperature, top_k};
  return {step == Step::prompt ? prompt : token};
}

std::map<Step, Plan> steps_of(const Plan& whole) {
  std::map<Step, Plan> steps;
  if (!context_of(whole)) return steps;
  require(whole.notes().at(note) == version,
          "the plan generates tokens in a way that this release does not know; upgrade Tercet");
  for (const Step step : {Step::prompt, Step::greedy, Step::sampled})
    steps.emplace(step, plan_of(whole, step));
  return steps;
}

}  // namespace tercet::plan::generation
