#include "party/training/trainer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "committee/committee.h"
#include "ops/pieces.h"
#include "party/party_state.h"
#include "party/training/checkpoints.h"
#include "party/training/order.h"
#include "party/training/start.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "ring/arithmetic.h"
#include "runtime/memory_limit.h"
#include "runtime/widening.h"

namespace tercet::training {
namespace {

using protocols::Protocol;
using protocols::Share;
using ring::RingTensor;
using runtime::RoleTensor;
using Use = Step::Use;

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
    require(!roster_.widens(),
            "training keeps one range, and the session's is \"automatic\"; choose \"wide\" or "
            "\"network\"");
    require(roster_.settings().frac_bits >= step_.frac_bits,
            "the training step needs {0} fractional bits, and the session has {1}; set frac_bits = "
            "{0} in the session file at every site",
            step_.frac_bits, roster_.settings().frac_bits);
    for (const auto& [name, values] : inputs) {
      const auto input = std::ranges::find(step_.inputs, name, &Step::Input::name);
      require(input != step_.inputs.end() && is_own(*input), "{} brings no input \"{}\"",
              own_name(), name);
    }
    runtime::require_memory(roster_, program_, 1, runtime::Tensors::real);
    check_step();
    for (const Step::Input& input : step_.inputs) {
      encoded_.push_back(is_own(input) ? encode(input, inputs) : RingTensor());
      position_.rows.push_back(is_own(input) && input.use == Use::data ? encoded_.back().shape()[0]
                                                                       : 0);
    }
    if (!schedule.checkpoints.empty()) open_checkpoints();
  }

  runtime::JobResult run(Protocol& protocol, net::Mesh& mesh, const Headers& headers) {
    runner_.emplace(roster_, protocol, mesh);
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
        mesh, [&] { done > 0 ? restore(mesh, done) : begin(); },
        [&] {
          for (std::int64_t number = done + 1; number <= order.step_count(); ++number) {
            take_step(mesh, order, number);
            const bool is_due =
                number % schedule_.steps_between_checkpoints == 0 || number == order.step_count();
            if (start_.keeps_checkpoints && is_due) save(mesh, number);
          }
        },
        [&] { opened = runner_->open(outputs_of(whole_outputs()), verdict_); });
    mesh.end_run();
    if (!opened) runtime::fail_by_guard(roster_, &program_);
    result.outputs = decoded(*opened, [](const Step::Output&) { return true; });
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

  void check_step() const {
    const Order order(step_, schedule_, step_.batch);
    std::vector<RoleTensor> inputs;
    for (const Step::Input& input : step_.inputs) {
      for (std::size_t i = 0; i < input.owners.size(); ++i) owner_of(input, i);
      inputs.push_back(input.kind == Plan::Input::Kind::public_value
                           ? public_input(order, input, 1)
                           : runtime::Runner::blank(roster_, {input.dtype, input.dims}));
    }
    for (const Step::Output& output : step_.outputs) roster_.recipients_of(output);
    runtime::Runner::check(roster_, program_, inputs, {});
  }

  static RoleTensor public_input(const Order& order, const Step::Input& input,
                                 std::int64_t number) {
    return {{input.dtype, input.dims}, plan::on_shares, order.value_of(input, number)};
  }

  RingTensor encode(const Step::Input& input, const NamedArrays& given) const {
    const auto found = given.find(input.name);
    require(found != given.end(), "{} belongs to {}, and was not given", runtime::describe(input),
            own_name());
    Plan::Input declared = input;
    if (input.use == Use::data) declared.dims[0] = Dim::batch();
    Sizes rows;
    runtime::match_shape(declared, found->second.shape(), rows);
    RingTensor encoded = encoder_.encode(declared, found->second);
    if (input.use == Use::data)
      runtime::Smallness(found->second, roster_)
          .require_kept({.is_factor = true, .is_in_network = true}, runtime::describe(input));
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

  void begin() {
    for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
      if (!step_.outputs[i].state) continue;
      const std::size_t index = *step_.outputs[i].state;
      const Step::Input& input = step_.inputs[index];
      if (input.owners.empty()) {
        kept_[i] = {runner_->zeros(input.shape)};
        continue;
      }
      const protocols::Input first{owner_of(input, 0), is_own(input)
                                                           ? std::exchange(encoded_[index], {})
                                                           : blank(input.shape)};
      kept_[i] = {runner_->share_of(runner_->input_rows({&first, 1}, input.dtype))};
    }
  }

  /// The shares carry no mask, so whatever is opened from here on has a new one. They may be of
  /// another ring, and have no verdict if nothing had been tested.
  void restore(net::Mesh& mesh, std::int64_t done) {
    NamedShares shares = checkpoints_ ? checkpoints_->load(*start_.checkpoint) : NamedShares();
    if (const NamedShares blanks = first_holders_blanks(mesh, shares); !checkpoints_)
      shares = blanks;
    std::vector<RoleTensor> loaded;
    std::vector<RingTensor> verdict = std::move(shares[guard_name]);
    for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
      const Step::Output& output = step_.outputs[i];
      Shape shape = at_batch(output.dims, 1);
      if (!output.state) shape.insert(shape.begin(), done);
      const std::vector<RingTensor>& parts = shares[output.name];
      ensure(!parts.empty() && parts[0].shape() == shape, "a checkpoint does not suit its plan");
      loaded.push_back(runner_->load(parts, output.dtype, std::exchange(verdict, {})));
      kept_[i] = {runner_->share_of(loaded.back())};
    }
    verdict_ = runner_->joint_verdict(loaded);
  }

  void save(net::Mesh& mesh, std::int64_t done) {
    NamedShares shares;
    for (const Share& share : whole_outputs())
      shares[step_.outputs[shares.size()].name] = runner_->save(share);
    if (verdict_) shares[guard_name] = runner_->save(verdict_->bits);
    if (!checkpoints_) return;
    // Under the guard this run may have failed unknown to this holder, so earlier runs' results
    // stay.
    const bool keeps_earlier = roster_.settings().guard && start_.checkpoint;
    checkpoints_->save({done, start_.id}, shares, mesh, roster_.settings().holders,
                       keeps_earlier ? start_.checkpoint->epoch : 0);
  }

  /// Each owner shares those of `rows` that are its own.
  RoleTensor batch_of(std::size_t index, const std::vector<std::int64_t>& rows) {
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
    return runner_->input_rows(parts, input.dtype);
  }

  /// Each has the verdict of the steps before.
  std::vector<RoleTensor> inputs_of(Order& order, std::int64_t number) {
    const std::vector<std::int64_t> rows = order.rows_of(number);
    std::vector<RoleTensor> inputs(step_.inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Step::Input& input = step_.inputs[i];
      if (input.use != Use::state)
        inputs[i] = input.use == Use::data ? batch_of(i, rows) : public_input(order, input, number);
    }
    for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
      const Step::Output& output = step_.outputs[i];
      if (output.state)
        inputs[*output.state] = runner_->as_result(std::exchange(kept_[i], {}).at(0), output.dtype);
    }
    for (RoleTensor& input : inputs) input.verdict = verdict_;
    return inputs;
  }

  void take_step(const net::Mesh& mesh, Order& order, std::int64_t number) {
    runtime::Run run;
    runtime::add_tracer(run.evaluation, program_, mesh, participant_.hooks().trace);
    std::vector<Share> results;
    for (const RoleTensor& result : runner_->evaluate(program_, inputs_of(order, number), run)) {
      const Share& share = results.emplace_back(runner_->share_of(result));
      Shape shape = share.shape();
      if (!step_.outputs[results.size() - 1].state) shape.insert(shape.begin(), 1);
      kept_[results.size() - 1].push_back(share.reshape(shape));
      verdict_ = result.verdict;
    }

    // A role that stopped at a failure would tell the others of it.
    NamedArrays reports;
    const auto is_report = [](const Step::Output& output) { return !output.state; };
    if (const auto opened = runner_->open(outputs_of(results, is_report), verdict_)) {
      try {
        reports = decoded(*opened, is_report);
      } catch (const Error& error) {
        notice(error.what());  // it does not fit its type
      }
    } else if (!std::exchange(has_failed_, true)) {
      notice(fmt::format("by step {} a value has left the range, so this run will give no output",
                         number));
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
      outputs.push_back({shares[i], roster_.recipients_of(output)});
    }
    return outputs;
  }

  /// What was `opened` of such outputs, if it was opened to this role.
  NamedArrays decoded(const std::vector<RingTensor>& opened, const Filter& chosen) const {
    NamedArrays arrays;
    auto next = opened.begin();
    for (const Step::Output& output : step_.outputs) {
      if (output.recipients.empty() || !chosen(output)) continue;
      const RingTensor& value = *next++;
      if (value.is_blank()) continue;
      arrays[output.name] =
          encoder_.decode(value, output.dtype, fmt::format("output \"{}\"", output.name));
    }
    return arrays;
  }

  const party::Participant& participant_;
  const runtime::Roster& roster_;
  const runtime::Encoder encoder_{roster_};
  std::optional<runtime::Runner> runner_;
  const Step step_;
  const plan::Program program_;
  const Schedule& schedule_;
  std::vector<RingTensor> encoded_;  // for each input; empty unless it is this role's
  std::optional<Checkpoints> checkpoints_;
  Position position_{.id = committee::random_name()};
  Start start_;
  /// For each output: a state, or pieces of a report's rows.
  std::vector<std::vector<Share>> kept_{step_.outputs.size()};
  /// For all steps so far.
  std::optional<runtime::Verdict> verdict_;
  /// True once this role, as the recipient of a report, has seen that it is 0.
  bool has_failed_ = false;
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
