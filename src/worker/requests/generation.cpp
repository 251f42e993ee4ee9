// The steps of a served plan that generates tokens.

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ops/sampling.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "worker/executor.h"
#include "worker/ports.h"

namespace tercet::worker {

Executor::Work Executor::prepare(const Generate& request) {
  using plan::generation::Step;
  const Use use = use_of_served(request.name);
  Served& model = *use.model;
  require(!model.steps.empty(), "{} does not generate text; `query` it, or serve it with a context",
          request.name);
  require(request.step >= 0 && request.step < std::ssize(model.steps), "the request is malformed");
  require(request.is_first || model.text == request.text,
          "this text has ended, since {} has been served anew or has started another text in this "
          "session, or the connection was lost; start it again",
          request.name);
  const auto step = static_cast<Step>(request.step);
  const Plan& plan = model.steps.at(step);
  std::vector<plan::Type> types;
  for (const Plan::Input& input : plan::generation::brought_to(step))
    types.push_back(type_at(input, {}));
  require_data(types, client_tensors_.entrance());

  // What the client brings, and the draw, are blank. The caches of a new text are public zeros.
  const std::size_t fresh = types.size() + (step == Step::sampled ? 1 : 0);
  const auto inputs_now = [this, &request, &model, &plan, fresh] {
    std::vector<RoleTensor> inputs;
    for (const Plan::Input& input : plan.inputs()) {
      const plan::Type type = type_at(input, {});
      if (inputs.size() < fresh) {
        inputs.push_back(runtime::Runner::blank(roster(), type));
      } else if (model.state.contains(input.name)) {
        inputs.push_back(model.state.at(input.name));
      } else if (!request.is_first && model.caches.contains(input.name)) {
        inputs.push_back(model.caches.at(input.name));
      } else {
        const Array none = array_of_zeros(input.dtype, at_batch(input.dims, 1));
        inputs.push_back({type, plan::on_shares, runtime::public_value(input, none)});
      }
    }
    return inputs;
  };
  const plan::Program program = plan::optimize(PlanAccess::program(plan));
  require_runnable(use, program, inputs_now, 1);

  return [this, &request, &model, &plan, use, step, types, inputs_now, program] {
    const plan::Evaluation evaluation = begin(use, program, 1);
    std::vector<RoleTensor> inputs = inputs_now();
    model.caches.clear();
    for (std::size_t i = 0; i < types.size(); ++i)
      inputs[i] = client_tensors_.take_input(types[i], (*data_)[i], Checked::where_it_matters);
    if (step == Step::sampled) inputs[types.size()] = runner_.random_integer(ops::bits_of_a_draw);

    enter(Phase::compute);
    const std::vector<RoleTensor> results =
        runner_.evaluate(program, std::move(inputs), {evaluation});
    enter(Phase::output);
    model.text = request.text;
    for (std::size_t i = step == Step::prompt ? 0 : 1; i < results.size(); ++i)
      model.caches.emplace(plan.outputs()[i].name, results[i]);
    if (step == Step::prompt) return;
    release({"generate", client_, client_, model.saved->outputs(), use.label, request.name, false,
             model.saved->version});
    reply_.terms = client_tensors_.open({results.data(), 1});
  };
}

}  // namespace tercet::worker
