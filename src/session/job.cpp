#include "session/job.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "protocols/registry.h"
#include "protocols/rehearsal.h"
#include "ring/arithmetic.h"
#include "ring/encoding.h"
#include "session/inputs.h"

namespace tercet::session {
namespace {

using Clock = std::chrono::steady_clock;
using ring::RingTensor;

}  // namespace

void add_run(Statistics& total, const std::map<std::string, RunRecord>& records) {
  const std::array costs{&total.input, &total.compute, &total.output};
  Clock::time_point previous_end;
  for (std::size_t phase = 0; phase < costs.size(); ++phase) {
    Clock::time_point start = Clock::time_point::max();
    Clock::time_point end = Clock::time_point::min();
    std::int64_t rounds = 0;
    for (const auto& [name, record] : records) {
      start = std::min(start, record[phase].start);
      end = std::max(end, record[phase].end);
      rounds = std::max(rounds, record[phase].traffic.rounds);
      costs[phase]->bytes_sent[name] += record[phase].traffic.bytes_sent;
    }
    if (costs[phase] == &total.output) start = previous_end;
    costs[phase]->seconds += std::max(std::chrono::duration<double>(end - start).count(), 0.0);
    costs[phase]->rounds += rounds;
    previous_end = end;
  }
}

RunRecord run_phases(net::Mesh& mesh, const std::function<void()>& input,
                     const std::function<void()>& compute, const std::function<void()>& output) {
  const auto timed = [&](const std::function<void()>& phase, bool then_barrier) {
    const Clock::time_point start = Clock::now();
    phase();
    if (then_barrier) mesh.barrier();
    return PhaseRecord{start, Clock::now(), mesh.take_traffic()};
  };
  mesh.take_traffic();
  return {timed(input, true), timed(compute, false), timed(output, true)};
}

ops::Context context_of(const Roster& roster, protocols::Protocol& protocol, ops::Guard& guard) {
  const Settings& settings = roster.settings();
  return {protocol,
          settings.frac_bits,
          settings.rounding,
          roster.ring().kind() == ring::Ring::Kind::any_modulus && !settings.guard,
          settings.guard ? &guard : nullptr,
          settings.max_abs};
}

Opening opening_of(const ops::Context& context, std::vector<protocols::Output> outputs) {
  if (context.guard == nullptr) return {std::move(outputs), std::nullopt};
  return {std::move(outputs), context.guard->verdict(context)};
}

std::optional<std::vector<RingTensor>> open(const Roster& roster, protocols::Protocol& protocol,
                                            Opening opening) {
  bool passed = true;
  if (opening.verdict) {
    protocols::Output bit{*opening.verdict, {}};
    for (RoleId role; roster.is_holder(role); ++role.index) bit.recipients.push_back(role);
    const RingTensor opened = protocol.reveal({&bit, 1})[0];
    passed =
        opened.is_blank() || decode(opened, 0, DType::boolean, "the guard").to_vector<bool>()[0];
  }
  if (passed) return protocol.reveal(opening.outputs);
  for (protocols::Output& output : opening.outputs)
    output.value = output.value * scalar(protocol.ring(), 0);
  protocol.reveal(opening.outputs);
  return std::nullopt;
}

void fail_by_guard(const Roster& roster) {
  fail(Failure::range,
       "the guard found a value out of the range that it allows in {}, or outside its function's "
       "domain, and no output was opened; `tercet check` finds the place on data that you may "
       "see, and a larger --ring gives more room",
       roster.ring().name());
}

Job::Job(Roster roster, RoleId self, Plan plan, Tensors tensors)
    : roster_(std::move(roster)),
      self_(self),
      plan_(std::move(plan)),
      program_(plan::optimize(PlanAccess::program(plan_))),
      tensors_(tensors),
      encoded_(plan_.inputs().size()) {
  require_memory(1);
  const auto rehearsal = protocols::start_rehearsal(roster_.ring());
  ops::Guard guard;
  const ops::Context context = context_for(*rehearsal, guard);
  compute(context, share_inputs(context, encoded_, 1), {});
}

Job::Job(const Roster& roster, RoleId self, Plan plan, const NamedArrays& inputs)
    : Job(roster, self, std::move(plan), Tensors::real) {
  const auto rehearsal = protocols::start_rehearsal(roster.ring());
  ops::Guard guard;
  const ops::Context context = context_for(*rehearsal, guard);
  const std::string& own_name = roster.names().at(self.index);
  for (const auto& [name, values] : inputs) {
    const auto found = std::ranges::find(plan_.inputs(), name, &Plan::Input::name);
    require(found != plan_.inputs().end(), "the plan has no input \"{}\"", name);
    require(found->owner == own_name, "{} belongs to {}, not to {}", describe(*found), found->owner,
            own_name);
  }
  for (std::size_t i = 0; i < encoded_.size(); ++i) {
    const Plan::Input& input = plan_.inputs()[i];
    if (input.owner != own_name) continue;
    const auto found = inputs.find(input.name);
    require(found != inputs.end(), "{} belongs to {}, and was not given", describe(input),
            own_name);
    match_shape(input, found->second.shape(), batch_);
    encoded_[i] = encode_input(context, input, found->second);
  }
  if (batch_) require_memory(*batch_);
}

void Job::require_memory(std::int64_t batch) const {
  session::require_memory(roster_, program_, batch, tensors_);
}

ops::Context Job::context_for(protocols::Protocol& protocol, ops::Guard& guard) const {
  ops::Context context = context_of(roster_, protocol, guard);
  context.is_modular = context.guard == nullptr && plan::is_modular(program_);
  return context;
}

std::vector<ops::Value> Job::share_inputs(const ops::Context& context,
                                          const std::vector<RingTensor>& encoded,
                                          std::int64_t batch) const {
  ensure(encoded.size() == plan_.inputs().size(), "a job runs once");
  std::vector<protocols::Input> inputs;
  for (const RingTensor& values : encoded) {
    const Plan::Input& input = plan_.inputs()[inputs.size()];
    const Shape shape = at_batch(input.dims, batch);
    ensure(values.is_blank() || values.shape() == shape,
           "the batch size is not that of the inputs");
    inputs.push_back({roster_.holder(input.owner, "the owner of " + describe(input)),
                      values.is_blank() ? RingTensor::blank(roster_.ring(), shape) : values});
  }
  std::vector<ops::Value> values;
  for (const protocols::Share& share : context.protocol.input(inputs)) {
    values.emplace_back(ops::from_input(context, share, plan_.inputs()[values.size()].dtype));
  }
  return values;
}

Opening Job::compute(const ops::Context& context, std::vector<ops::Value> inputs,
                     const plan::Evaluation& evaluation) const {
  const std::vector<ops::Value> results =
      plan::evaluate(context, program_, std::move(inputs), evaluation);
  std::vector<protocols::Output> outputs;
  for (const ops::Secret& result : ops::settle(context, results)) {
    const Plan::Output& output = plan_.outputs()[outputs.size()];
    outputs.push_back({result.share, {}});
    for (const std::string& name : output.recipients) {
      outputs.back().recipients.push_back(
          roster_.holder(name, fmt::format("a recipient of output \"{}\"", output.name)));
    }
  }
  Opening opening = opening_of(context, std::move(outputs));
  if (evaluation.on_step) evaluation.on_step(plan::outputs_step);
  return opening;
}

JobResult Job::run(protocols::Protocol& protocol, net::Mesh& mesh, std::int64_t batch,
                   const std::function<void(double)>& on_progress,
                   const std::function<void(int)>& on_step) {
  if (batch != batch_.value_or(1)) require_memory(batch);
  plan::Evaluation evaluation{.batch = batch, .on_progress = on_progress, .on_step = on_step};
  ops::Guard guard;
  const ops::Context context = context_for(protocol, guard);
  std::vector<ops::Value> inputs;
  Opening shares;
  std::optional<std::vector<RingTensor>> passed;
  JobResult result;
  result.record = run_phases(
      mesh, [&] { inputs = share_inputs(context, std::exchange(encoded_, {}), batch); },
      [&] {
        if (trace_) {
          evaluation.on_step = make_tracer(program_, batch, mesh, trace_);
        }
        shares = compute(context, std::move(inputs), evaluation);
      },
      [&] { passed = open(roster_, protocol, std::move(shares)); });

  // After the last barrier, so that the provider does not learn the guard's bit, and no other role
  // whether a value fitted its type.
  if (!passed) fail_by_guard(roster_);
  const std::vector<RingTensor>& opened = *passed;
  for (std::size_t i = 0; i < opened.size(); ++i) {
    const Plan::Output& output = plan_.outputs()[i];
    if (opened[i].is_blank()) continue;
    result.outputs[output.name] = decode(opened[i], ops::home_scale(context, output.dtype),
                                         output.dtype, fmt::format("output \"{}\"", output.name));
  }
  return result;
}

std::unique_ptr<protocols::Protocol> start_protocol(const Roster& roster, net::Mesh& mesh) {
  return start_protocol(roster, provider::Links(mesh));
}

std::unique_ptr<protocols::Protocol> start_protocol(const Roster& roster,
                                                    const provider::Links& links,
                                                    provider::Material* stored) {
  return roster.module().start({links, roster.ring(), roster.settings().holders, stored});
}

}  // namespace tercet::session
