#include "runtime/job.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "protocols/clear/shapes_only.h"
#include "protocols/registry.h"
#include "ring/arithmetic.h"
#include "ring/encoding.h"
#include "runtime/audiences.h"
#include "runtime/inputs.h"

namespace tercet::runtime {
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
  const RunRecord record{timed(input, true), timed(compute, false), timed(output, true)};
  mesh.end_run();
  return record;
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

std::optional<std::vector<RingTensor>> open(const Roster& roster, protocols::Protocol& protocol,
                                            const Opening& opening) {
  if (!opening.verdicts) return protocol.reveal(opening.outputs);
  const protocols::Share& verdicts = *opening.verdicts;
  std::vector<protocols::Output> sent;  // the bits, and then the products
  sent.reserve(verdicts.size() + opening.outputs.size());
  for (std::int64_t i = 0; i < verdicts.size(); ++i)
    sent.push_back({verdicts.reshape({verdicts.size()}).rows(i, 1).reshape({}), {}});

  std::vector<RingTensor> values;
  std::vector<protocols::Product> products;
  std::vector<std::size_t> output_of;  // each product
  for (const protocols::Output& output : opening.outputs) {
    std::map<std::int64_t, std::vector<RoleId>> by_verdict;
    for (const RoleId role : output.recipients)
      by_verdict[opening.verdict_of.empty() ? 0 : opening.verdict_of[role.index]].push_back(role);
    for (const auto& [verdict, recipients] : by_verdict) {
      products.push_back({ring::Bilinear::elementwise(), output.value, sent[verdict].value});
      output_of.push_back(values.size());
      sent.push_back({{}, recipients});
      std::vector<RoleId>& told = sent[verdict].recipients;
      for (const RoleId role : recipients) {
        if (std::ranges::count(told, role) == 0) told.push_back(role);
      }
    }
    values.push_back(RingTensor::blank(roster.ring(), output.value.shape()));
  }
  if (products.empty()) return values;
  std::size_t place = verdicts.size();
  for (protocols::Share& product : protocol.multiply(products))
    sent[place++].value = std::move(product);

  const std::vector<RingTensor> opened = protocol.reveal(sent);
  bool passed = true;
  for (const RingTensor& bit : std::span(opened).first(verdicts.size())) {
    if (!bit.is_blank()) passed = !fits(bit, 1);  // one signed bit holds 0, but not 1
  }
  for (std::size_t i = 0; i < products.size(); ++i) {
    const RingTensor& product = opened[verdicts.size() + i];
    if (!product.is_blank()) values[output_of[i]] = product;
  }
  return passed ? std::optional(std::move(values)) : std::nullopt;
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
  const auto shapes_only = protocols::start_shapes_only(roster_.ring());
  ops::Guard guard;
  const ops::Context context = context_for(*shapes_only, guard);
  compute(context, share_inputs(context, encoded_, 1), {});
}

Job::Job(const Roster& roster, RoleId self, Plan plan, const NamedArrays& inputs)
    : Job(roster, self, std::move(plan), Tensors::real) {
  const auto shapes_only = protocols::start_shapes_only(roster.ring());
  ops::Guard guard;
  const ops::Context context = context_for(*shapes_only, guard);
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
  runtime::require_memory(roster_, program_, batch, tensors_);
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
                     plan::Evaluation evaluation) const {
  Opening opening;
  for (const Plan::Output& output : plan_.outputs()) {
    std::vector<RoleId>& recipients = opening.outputs.emplace_back().recipients;
    for (const std::string& name : output.recipients) {
      recipients.push_back(
          roster_.holder(name, fmt::format("a recipient of output \"{}\"", output.name)));
    }
  }
  std::optional<Audiences> audiences;
  if (context.guard != nullptr) {
    audiences.emplace(program_, opening.outputs, roster_.settings().holders);
    audiences->separate(context, evaluation);
  }

  const std::vector<ops::Value> results =
      plan::evaluate(context, program_, std::move(inputs), evaluation);
  std::size_t place = 0;
  for (const ops::Secret& result : ops::settle(context, results))
    opening.outputs[place++].value = result.share;
  if (audiences && !audiences->representatives().empty()) {
    opening.verdicts = context.guard->verdicts(context, audiences->representatives());
    opening.verdict_of = audiences->group_of_holder();
  }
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
      [&] { passed = open(roster_, protocol, std::exchange(shares, {})); });

  // After the last barrier, so that no other role learns the guard's bit, or whether a value fitted
  // its type.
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
  return roster.protocol().start({links, roster.ring(), roster.settings().holders, stored});
}

}  // namespace tercet::runtime
