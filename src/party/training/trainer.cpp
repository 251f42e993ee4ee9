#include "party/training/trainer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "committee/committee.h"
#include "party/party_state.h"
#include "party/training/checkpoints.h"
#include "party/training/learner.h"
#include "party/training/start.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "runtime/memory_limit.h"
#include "runtime/widening.h"

namespace tercet::training {
namespace {

using ring::RingTensor;
using Use = Step::Use;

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
      : participant_(participant), roster_(participant.roster()), step_(plan), schedule_(schedule) {
    require_suitable(roster_, step_, schedule_);
    for (const auto& [name, values] : inputs) {
      const auto input = std::ranges::find(step_.inputs, name, &Step::Input::name);
      require(input != step_.inputs.end() && is_own(*input), "{} brings no input \"{}\"",
              own_name(), name);
    }
    runtime::require_memory(roster_, plan::optimize(PlanAccess::program(plan)), 1,
                            runtime::Tensors::real);
    for (const Step::Input& input : step_.inputs) {
      encoded_.push_back(is_own(input) ? encode(input, inputs) : RingTensor());
      position_.rows.push_back(is_own(input) && input.use == Use::data ? encoded_.back().shape()[0]
                                                                       : 0);
    }
    if (!schedule.checkpoints.empty()) open_checkpoints();
  }

  runtime::JobResult run(net::Mesh& mesh, const party::Participant::Starter& start_protocol,
                         const Headers& headers) {
    start_ = agree_on_start(mesh, roster_, step_, schedule_, position_, headers);
    Order order(step_, schedule_, start_.rows);
    const std::int64_t done = start_.checkpoint ? start_.checkpoint->epoch : 0;
    learner_.emplace(
        roster_, step_,
        start_protocol(party::need_of(roster_, step_, schedule_, {done, order.step_count()})),
        mesh);
    if (done > 0) notice(fmt::format("resuming after step {} of {}", done, order.step_count()));
    if (done == 0 && checkpoints_) {
      notice(fmt::format("starting at step 1, with new checkpoints in {}",
                         schedule_.checkpoints.string()));
      checkpoints_->save({0, start_.id}, {}, mesh, roster_.settings().holders);
    }
    Learner::Opened opened;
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
        [&] { opened = learner_->finish(); });
    mesh.end_run();
    if (!opened) runtime::fail_by_guard(roster_, &learner_->program());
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
    learner_->begin([&](std::size_t index) {
      const Step::Input& input = step_.inputs[index];
      return std::vector<protocols::Input>{
          {owner_of(input, 0),
           is_own(input) ? std::exchange(encoded_[index], {}) : blank(input.shape)}};
    });
  }

  void restore(net::Mesh& mesh, std::int64_t done) {
    const NamedShares shares =
        checkpoints_ ? checkpoints_->load(*start_.checkpoint) : NamedShares();
    const NamedShares blanks = first_holders_blanks(mesh, shares);
    learner_->restore(checkpoints_ ? shares : blanks, done);
  }

  void save(net::Mesh& mesh, std::int64_t done) {
    const NamedShares shares = learner_->save();
    if (!checkpoints_) return;
    // Under the guard this run may have failed unknown to this holder, so earlier runs' results
    // stay.
    const bool keeps_earlier = roster_.settings().guard && start_.checkpoint;
    checkpoints_->save({done, start_.id}, shares, mesh, roster_.settings().holders,
                       keeps_earlier ? start_.checkpoint->epoch : 0);
  }

  /// Each owner shares those of `rows` that are its own.
  std::vector<protocols::Input> batch_of(std::size_t index, const std::vector<std::int64_t>& rows) {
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
    return parts;
  }

  void take_step(const net::Mesh& mesh, Order& order, std::int64_t number) {
    plan::Evaluation evaluation;
    runtime::add_tracer(evaluation, learner_->program(), mesh, participant_.hooks().trace);
    const std::vector<std::int64_t> rows = order.rows_of(number);
    const Learner::Opened opened = learner_->take_step(
        order, number, [&](std::size_t index) { return batch_of(index, rows); }, evaluation);

    // A role that stopped at a failure would tell the others of it.
    NamedArrays reports;
    const auto is_report = [](const Step::Output& output) { return !output.state; };
    if (opened) {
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

  using Filter = std::function<bool(const Step::Output&)>;

  /// What was `opened` of the `chosen` outputs, if it was opened to this role.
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
  const Step step_;
  std::optional<Learner> learner_;
  const Schedule& schedule_;
  std::vector<RingTensor> encoded_;  // for each input; empty unless it is this role's
  std::optional<Checkpoints> checkpoints_;
  Position position_{.id = committee::random_name()};
  Start start_;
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
  return participant.cooperate(plan, "training", terms,
                               [&](net::Mesh& mesh, const auto& start_protocol) {
                                 return trainer->run(mesh, start_protocol, headers);
                               });
}

}  // namespace tercet::training

namespace tercet {

NamedArrays Party::train(const Plan& step, const Schedule& schedule, const NamedArrays& inputs) {
  return state_->measured(
      [&] { return training::train(state_->participant, step, schedule, inputs); });
}

}  // namespace tercet
