#include "party/training/learner.h"

#include <functional>
#include <utility>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "runtime/memory_limit.h"

namespace tercet::training {
namespace {

using protocols::Share;
using ring::RingTensor;
using runtime::RoleTensor;

/// In a checkpoint, beside the outputs. No output can have this name.
const std::string guard_name = "\nguard";

RoleTensor public_input(const Order& order, const Step::Input& input, std::int64_t number) {
  return {{input.dtype, input.dims}, plan::on_shares, order.value_of(input, number)};
}

Shape saved_shape(const Step::Output& output, std::int64_t done) {
  Shape shape = at_batch(output.dims, 1);
  if (!output.state) shape.insert(shape.begin(), done);
  return shape;
}

}  // namespace

void require_suitable(const runtime::Roster& roster, const Step& step, const Schedule& schedule) {
  require(!roster.widens(),
          "training keeps one range, and the session's is \"automatic\"; choose \"wide\" or "
          "\"network\"");
  require(roster.settings().frac_bits >= step.frac_bits,
          "the training step needs {0} fractional bits, and the session has {1}; set frac_bits = "
          "{0} in the session file at every site",
          step.frac_bits, roster.settings().frac_bits);
  const Order order(step, schedule, step.batch);
  std::vector<RoleTensor> inputs;
  for (const Step::Input& input : step.inputs) {
    for (const std::string& owner : input.owners)
      roster.holder(owner, "an owner of " + runtime::describe(input));
    inputs.push_back(input.kind == Plan::Input::Kind::public_value
                         ? public_input(order, input, 1)
                         : runtime::Runner::blank(roster, {input.dtype, input.dims}));
  }
  for (const Step::Output& output : step.outputs) roster.recipients_of(output);
  const plan::Program program = plan::optimize(PlanAccess::program(step.plan));
  runtime::require_memory(roster, program, 1, runtime::Tensors::blank);
  runtime::Runner::check(roster, program, inputs, {});
}

Learner::Learner(const runtime::Roster& roster, const Step& step, protocols::Protocol& protocol,
                 net::Mesh& mesh)
    : roster_(roster),
      step_(step),
      protocol_(protocol.in(roster.ring())),
      program_(plan::optimize(PlanAccess::program(step.plan))),
      runner_(roster, protocol, mesh),
      kept_(step.outputs.size()) {}

void Learner::begin(const Parts& first_states) {
  for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
    const std::optional<std::size_t> index = step_.outputs[i].state;
    if (!index) continue;
    const Step::Input& input = step_.inputs[*index];
    kept_[i] = {input.owners.empty()
                    ? runner_.zeros(input.shape)
                    : runner_.share_of(runner_.input_rows(first_states(*index), input.dtype))};
  }
}

// The shares carry no mask, so whatever is opened from here on has a new one. They may be of
// another ring, and have no verdict if nothing had been tested.
void Learner::restore(NamedShares shares, std::int64_t done) {
  std::vector<RoleTensor> loaded;
  std::vector<RingTensor> verdict = std::move(shares[guard_name]);
  for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
    const Step::Output& output = step_.outputs[i];
    const std::vector<RingTensor>& parts = shares[output.name];
    ensure(!parts.empty() && parts[0].shape() == saved_shape(output, done),
           "a checkpoint does not suit its plan");
    loaded.push_back(runner_.load(parts, output.dtype, std::exchange(verdict, {})));
    kept_[i] = {runner_.share_of(loaded.back())};
  }
  verdict_ = runner_.joint_verdict(loaded);
}

NamedShares Learner::save() {
  NamedShares shares;
  for (const Share& share : whole_outputs())
    shares[step_.outputs[shares.size()].name] = runner_.save(share);
  if (verdict_) shares[guard_name] = runner_.save(verdict_->bits);
  return shares;
}

NamedShares Learner::blank_save(std::int64_t done) const {
  NamedShares shares;
  for (const Step::Output& output : step_.outputs)
    shares[output.name] = protocol_.save(runner_.zeros(saved_shape(output, done)));
  if (roster_.settings().guard) shares[guard_name] = protocol_.save(runner_.zeros({}));
  return shares;
}

Learner::Opened Learner::take_step(const Order& order, std::int64_t number, const Parts& batch,
                                   const plan::Evaluation& evaluation) {
  std::vector<Share> results;
  for (const RoleTensor& result :
       runner_.evaluate(program_, inputs_of(order, number, batch), {.evaluation = evaluation})) {
    const Share& share = results.emplace_back(runner_.share_of(result));
    kept_[results.size() - 1].push_back(
        share.reshape(saved_shape(step_.outputs[results.size() - 1], 1)));
    verdict_ = result.verdict;
  }
  return open(results, false);
}

Learner::Opened Learner::finish() { return open(whole_outputs(), true); }

// Each has the verdict of the steps before.
std::vector<RoleTensor> Learner::inputs_of(const Order& order, std::int64_t number,
                                           const Parts& batch) {
  std::vector<RoleTensor> inputs(step_.inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Step::Input& input = step_.inputs[i];
    if (input.use == Step::Use::state) continue;
    inputs[i] = input.use == Step::Use::data ? runner_.input_rows(batch(i), input.dtype)
                                             : public_input(order, input, number);
    // A joint table's batch counts as nobody's even if it is one owner's, so that all cost the
    // same.
    if (input.owners.size() > 1)
      inputs[i] =
          runner_.as_input(runner_.share_of(inputs[i]).linear(std::identity()), input.dtype);
  }
  for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
    const Step::Output& output = step_.outputs[i];
    if (output.state)
      inputs[*output.state] = runner_.as_result(std::exchange(kept_[i], {}).at(0), output.dtype);
  }
  for (RoleTensor& input : inputs) input.verdict = verdict_;
  return inputs;
}

std::vector<Share> Learner::whole_outputs() {
  std::vector<Share> shares;
  for (std::vector<Share>& parts : kept_) {
    parts = {concatenate(parts, 0)};
    shares.push_back(parts[0]);
  }
  return shares;
}

Learner::Opened Learner::open(const std::vector<Share>& outputs, bool with_states) {
  std::vector<protocols::Output> chosen;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Step::Output& output = step_.outputs[i];
    if (!output.recipients.empty() && (with_states || !output.state))
      chosen.push_back({outputs[i], roster_.recipients_of(output)});
  }
  return runner_.open(chosen, verdict_);
}

runtime::BlankRun blank_run_of(const runtime::Roster& roster, const Step& step,
                               const Schedule& schedule, StepRange range) {
  require_suitable(roster, step, schedule);
  return [=](RoleId /*role*/, protocols::Protocol& protocol, net::Mesh& mesh,
             const plan::Evaluation& observers) {
    require(range.done == 0 || !roster.protocol().catches_cheating,
            "under {} the provider authenticates a checkpoint, so a run that resumes cannot use "
            "stored material; run it with the provider",
            roster.protocol().name);
    const Order order(step, schedule, step.batch);
    Learner learner(roster, step, protocol, mesh);
    const Learner::Parts blanks = [&](std::size_t index) {
      const Step::Input& input = step.inputs[index];
      return std::vector<protocols::Input>{{roster.holder(input.owners.at(0), "an owner"),
                                            RingTensor::blank(roster.ring(), input.shape)}};
    };
    const auto start = [&] {
      range.done > 0 ? learner.restore(learner.blank_save(range.done), range.done)
                     : learner.begin(blanks);
    };
    const auto take_steps = [&] {
      for (std::int64_t number = range.done + 1; number <= range.last; ++number) {
        learner.take_step(order, number, blanks, {.on_step = observers.on_step});
        if (observers.on_step) observers.on_step(plan::outputs_step);
        if (observers.on_progress) {
          observers.on_progress(static_cast<double>(number - range.done) /
                                static_cast<double>(range.last - range.done));
        }
      }
    };
    return runtime::run_phases(mesh, start, take_steps, [&] { learner.finish(); });
  };
}

}  // namespace tercet::training
