// The requests on federated rounds.
//
// A round is one saved record: its public state, the model, and the running sum of the reports, or
// once it is closed their average. Each change writes the next generation, which counts at all
// workers or at none.

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "ring/encoding.h"
#include "worker/executor.h"
#include "worker/round.h"

namespace tercet::worker {
namespace {

using plan::on_shares;

constexpr std::size_t model_index = 0, sum_index = 1;
constexpr std::size_t model_tag_size = 64;
/// Of the size of a report, what checking, adding or dividing one takes at its peak, in held
/// tensors.
constexpr double working_copies = 4;

plan::Type whole_numbers(const Shape& shape) { return {DType::int64, to_dims(shape)}; }

std::string describe(const std::vector<Port>& ports, std::size_t index) {
  if (index >= ports.size()) return "nothing";
  return fmt::format("\"{}\" {}", printable(ports[index].name, 64), to_string(ports[index].dims));
}

void require_same_parameters(const std::vector<Port>& given, const std::vector<Port>& wanted) {
  const auto is_alike = [](const Port& x, const Port& y) {
    return x.name == y.name && x.dims == y.dims;
  };
  const std::size_t index = std::ranges::mismatch(given, wanted, is_alike).in1 - given.begin();
  require(index == given.size() && index == wanted.size(),
          "the report has {} where the round's model has {}; train the model that `fetch` gives",
          describe(given, index), describe(wanted, index));
}

}  // namespace

/// Refuses a client that has no part in it. If there is an `id`, it refuses another round too.
const RoundState& Executor::found_round(const std::string& id) const {
  const committee::Saved& saved = *found();
  require(saved.round.has_value(), "{} is not a federated round", saved.name);
  require(saved.owner.key == client_.key || saved.readers.contains(client_.key),
          "{} is not enrolled in {}; ask {} to enrol it in the next round", client_.name,
          saved.name, saved.owner.name);
  require(id.empty() || id == saved.round->id,
          "that round of {} is over, and round {} has begun; fetch it", saved.name,
          saved.round->number);
  return *saved.round;
}

Executor::Work Executor::prepare(const OpenRound& request) {
  const RoundTerms& terms = request.terms;
  require(!roster().protocol().catches_cheating,
          "under {} nothing authenticates who has reported to a federated round; use a committee "
          "with another protocol",
          roster().protocol().name);
  require_terms(terms, round_roster_.ring());
  require(static_cast<double>(terms.minimum) >= limits().fewest_reports,
          "the round's minimum is {}, and the limit fewest_reports is {}; raise the minimum",
          terms.minimum, limits().fewest_reports);
  require(real_term(terms.noise_multiplier) >= limits().least_noise_multiplier,
          "the limit least_noise_multiplier is {}; open the round with that `noise_multiplier`, "
          "and a `largest_norm`",
          limits().least_noise_multiplier);
  require(std::ranges::count(terms.clients, every_client) == 0, "a round enrols clients by name");
  std::int64_t number = 1;
  if (finding_.saved || finding_.next.epoch > 2) {  // or else a crash cut the first opening short
    const RoundState& last = found_round("");
    require(!last.is_open, "round {} of {} is still open; close it, or `erase` it to give it up",
            last.number, request.name);
    number = last.number + 1;
  }

  const plan::Type model = whole_numbers(model_shape(terms, round_roster_.ring()));
  const plan::Type sum = whole_numbers(report_shape(terms));
  limits().require_memory(held_bytes_ + held_bytes(roster(), model.dims) +
                          working_copies * held_bytes(roster(), sum.dims));
  require_data({model}, on_shares, round_tensors_);
  committee::Saved saved;
  saved.share_digest = committee_.share_digest();
  saved.name = request.name;
  saved.owner = client_;
  saved.readers = policy().keys_of(terms.clients);
  saved.round = RoundState{terms, number, finding_.next.id, client_.name};
  saved.tensors.resize(2);
  saved.tensors[model_index].port.dims = model.dims;
  saved.tensors[sum_index].port.dims = sum.dims;
  require_same_kind(saved);
  require_room_for(saved);

  return [this, saved, model]() mutable {
    const protocols::Share zeros = round_runner_.zeros(report_shape(saved.round->terms));
    saved.tensors = {round_tensors_.save(round_tensors_.take(model, on_shares, data_->front()),
                                         "model", {{client_}}),
                     round_tensors_.save(round_runner_.as_result(zeros, DType::int64), "sum", {})};
    reply_.round = saved.round;
    const std::string change =
        fmt::format("opened round {} of {}", saved.round->number, saved.name);
    commit(std::move(saved), change);
  };
}

Executor::Work Executor::prepare(const FetchRound& request) {
  const RoundState& round = found_round(request.id);
  const committee::SavedTensor& model = found()->tensors.at(model_index);
  if (!request.id.empty())
    limits().require_memory(held_bytes_ + held_bytes(roster(), model.port.dims));
  return [this, &request, &round, &model] {
    reply_.round = round;
    if (request.id.empty()) return;
    enter(Phase::output);
    release({"fetch", client_, client_, round.terms.model, model.label, request.name});
    const RoleTensor held = round_tensors_.load(model);
    reply_.terms = round_tensors_.open({&held, 1});
  };
}

Executor::Work Executor::prepare(const Report& request) {
  require(!request.id.empty(), "the request is malformed");
  const RoundState& round = found_round(request.id);
  require(found()->readers.contains(client_.key), "{} coordinates {}, and is not enrolled in it",
          client_.name, request.name);
  require(std::ranges::count(round.reported, client_.key, &Principal::key) == 0,
          "{} has already reported in round {} of {}; wait for the next", client_.name,
          round.number, request.name);
  require(round.is_open, "round {} of {} is closed; wait for the next", round.number, request.name);
  require_same_parameters(request.parameters, parameters_of(round.terms.model));
  require(request.model_tag.size() == model_tag_size, "the request is malformed");
  const plan::Type type = whole_numbers(report_shape(round.terms));
  limits().require_memory(held_bytes_ + working_copies * held_bytes(roster(), type.dims));
  require_data({type}, on_shares, round_tensors_);

  return [this, &request, &round, saved = *found(), type]() mutable {
    committee::SavedTensor& sum = saved.tensors.at(sum_index);
    const protocols::Share report =
        round_runner_.share_of(round_tensors_.take(type, on_shares, data_->front()));
    enter(Phase::compute);
    // The first holder learns one bit, which is 1 for every report that the library makes.
    committee::Ballot own;
    const protocols::Output validity{
        is_valid_report(round_runner_.unguarded(), round.terms, report), {RoleId{0}}};
    const ring::RingTensor bit = round_runner_.open({&validity, 1}).value()[0];
    if (!bit.is_blank() && !ring::decode(bit, 0, DType::boolean, "a bit").to_vector<bool>()[0]) {
      own.objection = fmt::format(
          "the report's samples are not from 1 to {}, or a change is past the round's limit",
          most_samples(round.terms));
    }
    reply_.refusal = vote(own).refusal;
    if (!reply_.refusal.empty()) return;
    sum.parts = round_runner_.unguarded().protocol.save(round_runner_.load(sum.parts) + report);
    sum.label.insert({client_});
    saved.round->reported.push_back(client_);
    saved.model_tags.push_back(request.model_tag);
    commit(std::move(saved), fmt::format("reported in round {} of {}", round.number, request.name));
  };
}

Executor::Work Executor::prepare(const CloseRound& request) {
  require(!request.id.empty(), "the request is malformed");
  const RoundState& round = found_round(request.id);
  require(found()->owner.key == client_.key, "only {} may close a round of {}", round.coordinator,
          request.name);
  const double fewest = std::max(static_cast<double>(round.terms.minimum), limits().fewest_reports);
  require(static_cast<double>(round.reported.size()) >= fewest,
          "round {} of {} has {} report(s), and needs {}; wait for more", round.number,
          request.name, round.reported.size(), fewest);
  state_.averages.require_allowed(*found());
  limits().require_memory(
      held_bytes_ + working_copies * held_bytes(roster(), to_dims(report_shape(round.terms))));

  return [this, &request, &round, saved = *found()]() mutable {
    committee::SavedTensor& result = saved.tensors.at(sum_index);
    if (round.is_open) {
      // The average takes the sum's place on every disk before any of it is opened.
      enter(Phase::compute);
      const RoleTensor average = round_runner_.as_result(
          average_of(round_runner_.unguarded(), round.terms, round_runner_.load(result.parts)),
          DType::int64);
      result = round_tensors_.save(average, "average", result.label);
      saved.round->is_open = false;
      commit(saved, fmt::format("closed round {} of {}", round.number, request.name));
      if (!reply_.refusal.empty()) return;
    }
    reply_.refusal = vote(ballot_after([&] { state_.averages.add(saved); })).refusal;
    if (!reply_.refusal.empty()) return;
    enter(Phase::output);
    release({"average", client_, client_, parameters_of(round.terms.model), result.label,
             request.name});
    const RoleTensor held = round_tensors_.load(result);
    reply_.terms = round_tensors_.open({&held, 1});
  };
}

}  // namespace tercet::worker
