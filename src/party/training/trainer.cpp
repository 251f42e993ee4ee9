#include "party/training/trainer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/pieces.h"
#include "party/party_state.h"
#include "party/training/checkpoints.h"
#include "party/training/order.h"
#include "party/training/start.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "protocols/clear/shapes_only.h"
#include "ring/arithmetic.h"
#include "ring/encoding.h"
#include "runtime/inputs.h"
#include "runtime/memory_limit.h"

namespace tercet::training {
namespace {

using protocols::Protocol;
using protocols::Share;
using ring::RingTensor;
using Kind = Step::Kind;

/// In a checkpoint, beside the outputs. No output can have this name.
const std::string guard_name = "\nguard";

void require_labels(const Step::Input& input, const Array& labels) {
  const std::vector<std::int64_t> numbers = labels.to_vector<std::int64_t>();
  const auto odd = std::ranges::find_if(numbers, [&](std::int64_t label) {
    return (label < 0 || label >= input.classes) && label != input.ignored;
  });
  if (odd == numbers.end()) return;
  refuse("{} has a label outside its {} classes at {}; labels count from 0",
         runtime::describe(input), input.classes.value(),
         position_in(labels.shape(), odd - numbers.begin()));
}

/// One role's part in a whole training run.
class Trainer {
 public:
  /// Refuses all that can be refused alone.
  Trainer(const party::Participant& participant, const Plan& plan, const Schedule& schedule,
          const NamedArrays& inputs)
      : participant_(participant),
        roster_(participant.roster()),
        step_(plan),
        program_(plan::optimize(PlanAccess::program(plan))),
        schedule_(schedule) {
    require(roster_.settings().frac_bits == step_.frac_bits,
            "the training step needs {0} fractional bits, and the session has {1}; set frac_bits = "
            "{0} in the session file at every site",
            step_.frac_bits, roster_.settings().frac_bits);
    for (const auto& [name, values] : inputs) {
      const auto input = std::ranges::find(step_.inputs, name, &Step::Input::name);
      require(input != step_.inputs.end() && is_own(*input), "{} brings no input \"{}\"",
              own_name(), name);
    }
    runtime::require_memory(roster_, program_, 1, runtime::Tensors::real);
    const auto shapes_only = protocols::start_shapes_only(roster_.ring());
    rehearse(*shapes_only);
    for (const Step::Input& input : step_.inputs) {
      encoded_.push_back(is_own(input) ? encode(*shapes_only, input, inputs) : RingTensor());
      position_.rows.push_back(
          is_own(input) && input.kind == Kind::data ? encoded_.back().shape()[0] : 0);
    }
    if (!schedule.checkpoints.empty()) open_checkpoints();
  }

  runtime::JobResult run(Protocol& protocol, net::Mesh& mesh, const Headers& headers) {
    start_ = agree_on_start(mesh, roster_, step_, schedule_, position_, headers);
    Order order(step_, schedule_, start_.rows);
    const std::int64_t done = start_.checkpoint ? start_.checkpoint->epoch : 0;
    if (done > 0) notice(fmt::format("resuming after step {} of {}", done, order.step_count()));
    if (done == 0 && checkpoints_) {
      notice(fmt::format("starting at step 1, with new checkpoints in {}",
                         schedule_.checkpoints.string()));
      checkpoints_->save({0, start_.id}, {}, mesh, roster_.settings().holders);
    }
    std::optional<std::vector<RingTensor>> opened;
    runtime::JobResult result;
    result.record = runtime::run_phases(
        mesh, [&] { done > 0 ? restore(protocol, done) : begin(protocol); },
        [&] {
          for (std::int64_t number = done + 1; number <= order.step_count(); ++number) {
            take_step(protocol, mesh, order, number);
            const bool is_due =
                number % schedule_.steps_between_checkpoints == 0 || number == order.step_count();
            if (start_.keeps_checkpoints && is_due) save(protocol, mesh, number);
          }
        },
        [&] {
          opened = runtime::open(roster_, protocol, {outputs_of(whole_outputs()), passed_});
        });
    if (!opened) runtime::fail_by_guard(roster_);
    result.outputs = decoded(protocol, *opened, [](const Step::Output&) { return true; });
    return result;
  }

 private:
  const std::string& own_name() const { return roster_.names()[participant_.self().index]; }
  bool is_own(const Step::Input& input) const {
    return std::ranges::count(input.owners, own_name()) > 0;
  }
  RoleId owner_of(const Step::Input& input, std::size_t place) const {
    return roster_.holder(input.owners[place], "an owner of " + runtime::describe(input));
  }
  RingTensor blank(const Shape& shape) const { return RingTensor::blank(roster_.ring(), shape); }
  void notice(const std::string& text) const {
    if (participant_.options().on_notice) participant_.options().on_notice(text);
  }

  void rehearse(Protocol& shapes_only) const {
    ops::Guard guard;
    const ops::Context context = runtime::context_of(roster_, shapes_only, guard);
    const Order order(step_, schedule_, step_.batch);
    std::vector<ops::Value> values;
    for (const Step::Input& input : step_.inputs) {
      for (std::size_t i = 0; i < input.owners.size(); ++i) owner_of(input, i);
      if (input.kind == Kind::data || input.kind == Kind::state) {
        values.emplace_back(ops::from_result(context, Share(blank(input.shape)), input.dtype));
      } else {
        values.emplace_back(order.value_of(input, 1));
      }
    }
    std::vector<Share> results;
    for (const ops::Secret& x : ops::settle(context, plan::evaluate(context, program_, values, {})))
      results.push_back(x.share);
    outputs_of(results);
  }

  RingTensor encode(Protocol& shapes_only, const Step::Input& input,
                    const NamedArrays& given) const {
    const auto found = given.find(input.name);
    require(found != given.end(), "{} belongs to {}, and was not given", runtime::describe(input),
            own_name());
    Plan::Input declared = input;
    if (input.kind == Kind::data) declared.dims[0] = Dim::batch();
    std::optional<std::int64_t> rows;
    runtime::match_shape(declared, found->second.shape(), rows);
    ops::Guard unused;
    RingTensor encoded = runtime::encode_input(runtime::context_of(roster_, shapes_only, unused),
                                               declared, found->second);
    if (input.classes) require_labels(input, found->second);
    return encoded;
  }

  void open_checkpoints() {
    require(roster_.is_holder(participant_.self()), "a provider keeps no checkpoints");
    require(roster_.settings().modulus.empty(), "checkpoints need a ring, and not a modulus");
    checkpoints_.emplace(schedule_.checkpoints,
                         Provenance(participant_, step_, schedule_, encoded_, position_.rows),
                         [this](const std::string& text) { notice(text); });
    position_.keeps_checkpoints = true;
    position_.checkpoints = checkpoints_->generations();
  }

  void begin(Protocol& protocol) {
    for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
      if (!step_.outputs[i].state) continue;
      const std::size_t index = *step_.outputs[i].state;
      const Step::Input& input = step_.inputs[index];
      if (input.owners.empty()) {
        kept_[i] = {protocol.constant(RingTensor::zeros(roster_.ring(), input.shape))};
        continue;
      }
      const protocols::Input first{owner_of(input, 0), is_own(input)
                                                           ? std::exchange(encoded_[index], {})
                                                           : blank(input.shape)};
      kept_[i] = protocol.input({&first, 1});
    }
  }

  /// The shares carry no mask, so whatever is opened from here on has a new one.
  void restore(Protocol& protocol, std::int64_t done) {
    const NamedShares shares =
        checkpoints_ ? checkpoints_->load(start_.checkpoint.value()) : NamedShares();
    const auto share_of = [&](const std::string& name, const Shape& shape) {
      if (!checkpoints_) return protocol.constant(RingTensor::zeros(roster_.ring(), shape));
      ensure(shares.contains(name) && shares.at(name).shape() == shape,
             "a checkpoint does not suit its plan");
      return shares.at(name);
    };
    for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
      Shape shape = at_batch(step_.outputs[i].dims, 1);
      if (!step_.outputs[i].state) shape.insert(shape.begin(), done);
      kept_[i] = {share_of(step_.outputs[i].name, shape)};
    }
    if (roster_.settings().guard) passed_ = share_of(guard_name, {});
  }

  void save(Protocol& protocol, net::Mesh& mesh, std::int64_t done) {
    NamedShares shares;
    for (const Share& share : whole_outputs())
      shares[step_.outputs[shares.size()].name] = protocol.refresh(share);
    if (passed_) shares[guard_name] = protocol.refresh(*passed_);
    if (!checkpoints_) return;
    // Under the guard this run may have failed unknown to this holder, so earlier runs' results
    // stay.
    const bool keeps_earlier = roster_.settings().guard && start_.checkpoint;
    checkpoints_->save({done, start_.id}, shares, mesh, roster_.settings().holders,
                       keeps_earlier ? start_.checkpoint->epoch : 0);
  }

  /// Each owner shares those of `rows` that are its own.
  Share batch_of(Protocol& protocol, std::size_t index, const std::vector<std::int64_t>& rows) {
    const Step::Input& input = step_.inputs[index];
    std::vector<protocols::Input> parts;
    std::int64_t first = 0;
    for (std::size_t place = 0; place < input.owners.size(); ++place) {
      const std::int64_t count = start_.owned_rows[index][place];
      std::vector<std::int64_t> own;
      for (const std::int64_t row : rows) {
        if (row >= first && row < first + count) own.push_back(row - first);
      }
      first += count;
      if (own.empty()) continue;
      Shape shape = input.shape;
      shape[0] = std::ssize(own);
      const RingTensor& table = encoded_[index];
      parts.push_back(
          {owner_of(input, place), input.owners[place] == own_name()
                                       ? gather(table, Gather(table.shape()).take(0, own))
                                       : blank(shape)});
    }
    return concatenate(protocol.input(parts), 0);
  }

  std::vector<ops::Value> inputs_of(const ops::Context& context, Order& order,
                                    std::int64_t number) {
    const std::vector<std::int64_t> rows = order.rows_of(number);
    std::vector<ops::Value> values(step_.inputs.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Step::Input& input = step_.inputs[i];
      if (input.kind == Kind::data) {
        values[i] = ops::from_input(context, batch_of(context.protocol, i, rows), input.dtype);
      } else if (input.kind != Kind::state) {
        values[i] = order.value_of(input, number);
      }
    }
    for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
      const Step::Output& output = step_.outputs[i];
      if (output.state)
        values[*output.state] =
            ops::from_result(context, std::exchange(kept_[i], {}).at(0), output.dtype);
    }
    return values;
  }

  void take_step(Protocol& protocol, const net::Mesh& mesh, Order& order, std::int64_t number) {
    ops::Guard guard;
    const ops::Context context = runtime::context_of(roster_, protocol, guard);
    if (passed_) guard.require_non_negative(context, *passed_ - ops::whole(context, 1));
    const plan::Evaluation evaluation{
        .on_step = runtime::make_tracer(program_, 1, mesh, participant_.hooks().trace)};
    std::vector<Share> results;
    for (const ops::Secret& result : ops::settle(
             context,
             plan::evaluate(context, program_, inputs_of(context, order, number), evaluation))) {
      Shape shape = result.share.shape();
      if (!step_.outputs[results.size()].state) shape.insert(shape.begin(), 1);
      kept_[results.size()].push_back(result.share.reshape(shape));
      results.push_back(result.share);
    }

    NamedArrays reports;
    if (context.guard != nullptr) {
      passed_ = guard.verdict(context);  // its one bit is opened at the end, before any output
    } else {
      const auto is_report = [](const Step::Output& output) { return !output.state; };
      const std::vector<RingTensor> opened = protocol.reveal(outputs_of(results, is_report));
      try {
        reports = decoded(protocol, opened, is_report);
      } catch (const Error& error) {
        notice(error.what());  // it does not fit its type. To stop now would tell the others.
      }
    }
    if (schedule_.on_step) schedule_.on_step(number, order.step_count(), reports);
    if (const auto& on_progress = participant_.options().on_progress)
      on_progress(static_cast<double>(number) / static_cast<double>(order.step_count()));
  }

  /// For each output: the state, or the rows of all steps so far.
  std::vector<Share> whole_outputs() {
    std::vector<Share> shares;
    for (std::vector<Share>& parts : kept_) {
      parts = {concatenate(parts, 0)};
      shares.push_back(parts[0]);
    }
    return shares;
  }

  using Filter = std::function<bool(const Step::Output&)>;

  /// Of `shares`, which has one for each output, those that are `chosen` and have recipients.
  std::vector<protocols::Output> outputs_of(const std::vector<Share>& shares,
                                            const Filter& chosen = {}) const {
    std::vector<protocols::Output> outputs;
    for (std::size_t i = 0; i < shares.size(); ++i) {
      const Step::Output& output = step_.outputs[i];
      if (output.recipients.empty() || (chosen && !chosen(output))) continue;
      outputs.push_back({shares[i], {}});
      for (const std::string& name : output.recipients) {
        outputs.back().recipients.push_back(
            roster_.holder(name, fmt::format("a recipient of output \"{}\"", output.name)));
      }
    }
    return outputs;
  }

  /// What was `opened` of such outputs, if it was opened to this role.
  NamedArrays decoded(Protocol& protocol, const std::vector<RingTensor>& opened,
                      const Filter& chosen) const {
    ops::Guard unused;
    const ops::Context context = runtime::context_of(roster_, protocol, unused);
    NamedArrays arrays;
    auto next = opened.begin();
    for (const Step::Output& output : step_.outputs) {
      if (output.recipients.empty() || !chosen(output)) continue;
      const RingTensor& value = *next++;
      if (value.is_blank()) continue;
      arrays[output.name] = decode(value, ops::home_scale(context, output.dtype), output.dtype,
                                   fmt::format("output \"{}\"", output.name));
    }
    return arrays;
  }

  const party::Participant& participant_;
  const runtime::Roster& roster_;
  const Step step_;
  const plan::Program program_;
  const Schedule& schedule_;
  std::vector<RingTensor> encoded_;  // for each input; empty unless it is this role's
  std::optional<Checkpoints> checkpoints_;
  Position position_{.id = committee::random_name()};
  Start start_;
  /// For each output: a state, or pieces of a report's rows.
  std::vector<std::vector<Share>> kept_{step_.outputs.size()};
  /// The guard's bit for all steps so far.
  std::optional<Share> passed_;
};

}  // namespace

runtime::JobResult train(party::Participant& participant, const Plan& plan,
                         const Schedule& schedule, NamedArrays inputs, const Headers& headers) {
  const std::vector<committee::Term> terms = terms_of(schedule);
  std::optional<Trainer> trainer;
  try {
    trainer.emplace(participant, plan, schedule, inputs);
  } catch (...) {
    participant.withdraw();
    throw;
  }
  inputs.clear();
  return participant.cooperate(plan, "training", terms, [&](Protocol& protocol, net::Mesh& mesh) {
    return trainer->run(protocol, mesh, headers);
  });
}

}  // namespace tercet::training

namespace tercet {

NamedArrays Party::train(const Plan& step, const Schedule& schedule, const NamedArrays& inputs) {
  return state_->measured(
      [&] { return training::train(state_->participant, step, schedule, inputs); });
}

}  // namespace tercet
