#include "party/training/start.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <numeric>

#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "committee/codec.h"
#include "committee/committee.h"
#include "committee/quorum.h"
#include "crypto/sha256.h"

namespace tercet::training {
namespace {

constexpr std::size_t longest_position = 1 << 20;
constexpr std::int64_t most_rows = std::int64_t{1} << 31;
constexpr std::int64_t most_epochs = 1'000'000'000;

void agree_on_rows(Start& start, const runtime::Roster& roster, const Step& step,
                   const std::vector<Position>& positions) {
  for (const Step::Input& input : step.inputs) {
    const std::size_t index = start.owned_rows.size();
    std::vector<std::int64_t>& counts = start.owned_rows.emplace_back();
    if (input.use != Step::Use::data) continue;
    for (const std::string& owner : input.owners) {
      const std::vector<std::int64_t>& rows = positions[roster.holder(owner, "").index].rows;
      require(rows.size() == step.inputs.size() && rows[index] >= 0 && rows[index] <= most_rows,
              "{} must bring at most 2^31 rows of {:?}", owner, input.name);
      counts.push_back(rows[index]);
    }
    const std::int64_t total = std::reduce(counts.begin(), counts.end());
    require(total >= step.batch, "{:?} has {} rows in all, and one step takes {}", input.name,
            total, step.batch);
    for (std::size_t other = 0; other < index; ++other) {
      const Step::Input& earlier = step.inputs[other];
      if (earlier.use != Step::Use::data) continue;
      require(total == start.rows &&
                  (earlier.owners != input.owners || start.owned_rows[other] == counts),
              "the rows do not pair up: {:?} has {} from {}, and {:?} has {} from {}", earlier.name,
              fmt::join(start.owned_rows[other], "+"), earlier.owner, input.name,
              fmt::join(counts, "+"), input.owner);
    }
    start.rows = total;
  }
}

void agree_on_checkpoint(Start& start, const runtime::Roster& roster,
                         const std::vector<Position>& positions) {
  committee::Vote vote;
  std::vector<std::string> lasts;
  std::int64_t newest = 0;
  start.keeps_checkpoints = positions[0].keeps_checkpoints;
  for (RoleId role; roster.is_holder(role); ++role.index) {
    const Position& position = positions[role.index];
    require(position.keeps_checkpoints == start.keeps_checkpoints,
            "only one of {} and {} keeps checkpoints; give every holder a folder, or none",
            roster.names()[0], roster.names()[role.index]);
    vote.ballots.push_back({.generations = position.checkpoints});
    const std::int64_t last = position.checkpoints.empty() ? 0 : position.checkpoints.back().epoch;
    const std::string& name = roster.names()[role.index];
    lasts.push_back(position.checkpoints.empty() ? name + " has none"
                                                 : fmt::format("{} is at step {}", name, last));
    newest = std::max(newest, last);
  }
  start.checkpoint = committee::common_generation(vote);
  // A run that was killed while it wrote its first checkpoint has its mark of step 0 in common.
  require(start.checkpoint || newest == 0,
          "the holders have no checkpoint in common: {}; check the names of their folders, restore "
          "those from the same time, or empty them all to start again",
          in_words(lasts));
  if (start.checkpoint && start.checkpoint->epoch == 0) start.checkpoint.reset();
  start.id = positions[0].id;
  committee::require_plain_name(start.id, "the id of a checkpoint");
}

Start start_of(const runtime::Roster& roster, const Step& step, const Schedule& schedule,
               const std::vector<std::string>& texts, const Mismatch& own) {
  std::vector<Position> positions;
  positions.reserve(texts.size());
  for (const std::string& text : texts) positions.push_back(committee::decode<Position>(text));
  for (const Position& position : positions) {
    require(position.mismatched_table.empty(),
            "the owners of {} have different headers{}; each must bring the same columns in the "
            "same order, as with --columns",
            io::listed({own.table.empty() ? position.mismatched_table : own.table}),
            own.table.empty() ? "" : ": " + own.detail);
  }
  Start start;
  agree_on_rows(start, roster, step, positions);
  agree_on_checkpoint(start, roster, positions);
  const std::int64_t steps = schedule.epochs * (start.rows / step.batch);
  if (start.checkpoint && start.checkpoint->epoch > steps) {
    refuse("the checkpoints are at step {}, and these epochs end at step {}; ask for more",
           start.checkpoint->epoch, steps);
  }
  return start;
}

}  // namespace

std::vector<committee::Term> terms_of(const Schedule& schedule) {
  require(schedule.epochs > 0 && schedule.epochs <= most_epochs,
          "the number of epochs must be from 1 to {}", most_epochs);
  require(schedule.steps_between_checkpoints > 0, "checkpoints must be at least one step apart");
  std::string rates;
  for (const auto& [step, rate] : schedule.learning_rates) {
    require(step > 0 && rate >= 0 && rate < 1e6,
            "the learning rate {} from step {} is not valid: steps count from 1, and a rate is "
            "from 0 to 1e6",
            rate, step);
    rates += fmt::format("{}{} from step {}", rates.empty() ? "" : ", ", rate, step);
  }
  constexpr std::string_view mend = "Give every role the same options for training.";
  return {{"epochs", fmt::to_string(schedule.epochs), mend},
          {"learning rates", rates.size() < 100 ? rates : crypto::sha256_hex(rates), mend},
          {"order", fmt::format("{}, {}shuffled", schedule.order, schedule.shuffle ? "" : "not "),
           mend},
          {"steps between checkpoints", fmt::to_string(schedule.steps_between_checkpoints), mend}};
}

Start agree_on_start(net::Mesh& mesh, const runtime::Roster& roster, const Step& step,
                     const Schedule& schedule, Position own, const Headers& headers) {
  const Mismatch mismatch = compare_headers(mesh, roster, step, headers);
  own.mismatched_table = mismatch.table;
  const std::vector<std::string> texts =
      committee::swap_texts(mesh, committee::encode(own), longest_position);
  // As in the handshake: a role that refuses can cut short only this wait.
  std::exception_ptr interruption;
  try {
    mesh.barrier();
  } catch (const Error&) {
    interruption = std::current_exception();
  }
  Start start = start_of(roster, step, schedule, texts, mismatch);
  if (interruption) std::rethrow_exception(interruption);
  return start;
}

}  // namespace tercet::training
