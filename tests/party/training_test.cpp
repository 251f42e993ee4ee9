// `Party::train`, on a linear model whose gradient is written out by hand.

#include <gmock/gmock.h>

#include <mutex>
#include <regex>
#include <set>

#include "base/files.h"
#include "party/training/order.h"
#include "party/training/trainer.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/trio.h"
#include "tercet/tercet.h"

namespace tercet::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::SizeIs;
using Numbers = std::vector<double>;
using Inputs = std::array<NamedArrays, 3>;

constexpr std::int64_t rows = 10, batch = 4;
constexpr double rate = 0.125, momentum = 0.5;

double x_at(std::int64_t row, std::int64_t column) {
  return static_cast<double>((row * 7 + column * 3) % 11) / 8 - 0.5;
}
double y_at(std::int64_t row) { return 2 * x_at(row, 0) - x_at(row, 1); }

Array x_of(std::int64_t first, std::int64_t last, const Shape& columns) {
  Numbers values;
  for (std::int64_t row = first; row < last; ++row) {
    for (const std::int64_t column : columns) values.push_back(x_at(row, column));
  }
  return {{last - first, std::ssize(columns)}, values};
}

Array y_of(std::int64_t first, std::int64_t last) {
  Numbers values;
  for (std::int64_t row = first; row < last; ++row) values.push_back(y_at(row));
  return vector_of(values);
}

enum class Split { by_rows, by_columns };

/// Alice brings and gets the weights, and bob learns the loss. Coins leave rows out.
Plan step_of(Split split) {
  TrainingBuilder builder(rate);
  const std::vector<std::string> both{"alice", "bob"};
  const Tensor x = split == Split::by_rows
                       ? builder.data("x", DType::float64, {batch, 2}, both)
                       : concatenate({builder.data("x", DType::float64, {batch, 1}, {"alice"}),
                                      builder.data("z", DType::float64, {batch, 1}, {"bob"})},
                                     1);
  const Tensor y = builder.data("y", DType::float64, {batch},
                                split == Split::by_rows ? both : std::vector<std::string>{"bob"});
  const Tensor w = builder.state("w", DType::float64, {2}, "alice");
  const Tensor error = (matmul(x, w) - y) * builder.coins({batch}, 0.75);
  const Tensor speed = builder.state("speed", DType::float64, {2}) * momentum + matmul(error, x);
  builder.update("speed", speed);
  builder.update("w", w - speed * (builder.learning_rate() * (1.0 + 1.0 / builder.step())),
                 {"alice"});
  builder.report("loss", sum(error * error), {"bob"});
  return builder.build();
}

Inputs inputs_of(Split split) {
  const Array w = vector_of({0.25, 0.5});
  if (split == Split::by_columns)
    return {
        {{{"w", w}, {"x", x_of(0, rows, {0})}}, {{"z", x_of(0, rows, {1})}, {"y", y_of(0, rows)}}}};
  return {{{{"w", w}, {"x", x_of(0, 3, {0, 1})}, {"y", y_of(0, 3)}},
           {{"x", x_of(3, rows, {0, 1})}, {"y", y_of(3, rows)}}}};
}

/// The last weights and all losses, in floating point.
std::pair<Numbers, Numbers> in_the_clear(const Schedule& schedule) {
  const training::Step step(step_of(Split::by_rows));
  training::Order order(step, schedule, rows);
  const auto coins = std::ranges::find(step.inputs, "coins 1", &training::Step::Input::name);
  Numbers w{0.25, 0.5}, speed{0, 0}, losses;
  double now = rate;
  for (std::int64_t number = 1; number <= schedule.epochs * (rows / batch); ++number) {
    if (schedule.learning_rates.contains(number)) now = schedule.learning_rates.at(number);
    const std::vector<bool> counts = order.value_of(*coins, number).to_vector<bool>();
    losses.push_back(0);
    for (double& part : speed) part *= momentum;
    for (std::size_t i = 0; const std::int64_t row : order.rows_of(number)) {
      const double error = counts[i++] ? w[0] * x_at(row, 0) + w[1] * x_at(row, 1) - y_at(row) : 0;
      losses.back() += error * error;
      for (const int column : {0, 1}) speed[column] += error * x_at(row, column);
    }
    for (const int column : {0, 1})
      w[column] -= now * (1 + 1.0 / static_cast<double>(number)) * speed[column];
  }
  return {w, losses};
}

class Training : public ::testing::TestWithParam<Settings>, public Trio {
 protected:
  Training() {
    for (const int role : {alice, bob, provider}) give_settings(role, for_training(GetParam()));
  }

  /// `adjust` may change a role's schedule.
  Outcomes train(const Plan& step, const Inputs& inputs,
                 const std::function<void(int, Schedule&)>& adjust = {}) {
    return together([&](int role) {
      Schedule own = schedule;
      if (adjust) adjust(role, own);
      return Party(options(role)).train(step, own, inputs.at(role));
    });
  }

  void keep_checkpoints(int role, Schedule& own) const {
    if (role != provider || GetParam().protocol == "replicated")
      own.checkpoints = path("checkpoints" + std::to_string(role));
  }

  std::vector<fs::path> files_in(const std::string& folder) const {
    return {fs::directory_iterator(path(folder)), {}};
  }

  void expect_as_in_the_clear(const Outcomes& outcomes) const {
    const auto [w, losses] = in_the_clear(schedule);
    ASSERT_THAT(outcomes[alice].get(), ElementsAre(Key("w")));
    ASSERT_THAT(outcomes[bob].get(), ElementsAre(Key("loss")));
    EXPECT_THAT(outcomes[provider].get(), IsEmpty());
    EXPECT_THAT(outcomes[alice].get().at("w"), IsNear(w, 1e-4));
    EXPECT_THAT(outcomes[bob].get().at("loss"), IsNear(losses, 1e-4));
  }

  Schedule schedule{
      .epochs = 6, .learning_rates = {{5, 0.03}}, .order = 7, .steps_between_checkpoints = 3};
};

INSTANTIATE_TEST_SUITE_P(
    Protocols, Training,
    ::testing::Values(Settings{}, Settings{.protocol = "snn"}, Settings{.protocol = "fss"},
                      Settings{.protocol = "replicated"}, Settings{.guard = false}),
    [](const auto& test) { return test.param.guard ? test.param.protocol : "unguarded"; });

TEST_P(Training, FollowsTheFloatRunWithDataSplitByRowsOrColumns) {
  for (const Split split : {Split::by_rows, Split::by_columns}) {
    std::array<std::size_t, 3> reports{};
    expect_as_in_the_clear(train(step_of(split), inputs_of(split), [&](int role, Schedule& own) {
      own.on_step = [&, role](std::int64_t, std::int64_t, const NamedArrays& got) {
        reports.at(role) += got.size();
      };
    }));
    EXPECT_THAT(reports, ElementsAre(0, 12, 0));
  }
}

TEST_P(Training, ResumesAfterAFailureAndRepeatsNoMessage) {
  const Plan step = step_of(Split::by_rows);
  std::mutex mutex;
  std::multiset<std::string> seen;
  const auto attempt = [&](std::int64_t failing) {
    return together([&](int role) {
      bool has_begun = false;
      const auto observer = [&](RoleId, std::span<const std::byte> bytes) {
        const std::lock_guard lock(mutex);
        if (has_begun && role == alice &&
            bytes.size() == (GetParam().guard ? 32 : 16))  // the two weights, masked
          seen.emplace(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      };
      party::Participant participant(options(role), {.observer = observer});
      Schedule own = schedule;
      keep_checkpoints(role, own);
      own.on_step = [&](std::int64_t number, std::int64_t, const NamedArrays&) {
        if (!std::exchange(has_begun, true) && failing == 0) {
          EXPECT_EQ(number, 7);
        }
        if (role == bob && number == failing) throw std::runtime_error("killed");
      };
      return training::train(participant, step, own, inputs_of(Split::by_rows).at(role)).outputs;
    });
  };
  EXPECT_THAT([&] { attempt(9)[alice].get(); }, Fails(Failure::peer, "bob"));
  expect_as_in_the_clear(attempt(0));
  EXPECT_GT(seen.size(), 10);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), seen.size());
  EXPECT_THAT(files_in("checkpoints0"), SizeIs(GetParam().guard ? 2 : 1));

  // A finished run gives its results again, and can go on.
  const auto keep = [&](int role, Schedule& own) { keep_checkpoints(role, own); };
  expect_as_in_the_clear(train(step, inputs_of(Split::by_rows), keep));
  schedule.epochs += 1;
  expect_as_in_the_clear(train(step, inputs_of(Split::by_rows), keep));

  fs::remove_all(path("checkpoints1"));
  for (const auto& outcome : train(step, inputs_of(Split::by_rows), keep))
    EXPECT_THAT([&] { outcome.get(); }, IsRefused("alice is at step 14"));
}

class OneTraining : public Training {};
INSTANTIATE_TEST_SUITE_P(Guarded, OneTraining,
                         ::testing::Values(Settings{.range = ValueRange::network}));

TEST_P(OneTraining, ThatDivergesGivesNothing) {
  schedule.learning_rates = {{1, 500}};
  const Outcomes outcomes = train(step_of(Split::by_rows), inputs_of(Split::by_rows));
  for (const int role : {alice, bob})
    EXPECT_THAT([&] { outcomes.at(role).get(); }, Fails(Failure::range, "guard"));
  EXPECT_THAT(outcomes[provider].get(), IsEmpty());
}

TEST_P(OneTraining, KeepsTheResultOfAnEarlierRunWhenALaterOneDiverges) {
  const Plan step = step_of(Split::by_rows);
  const auto keep = [&](int role, Schedule& own) { keep_checkpoints(role, own); };
  expect_as_in_the_clear(train(step, inputs_of(Split::by_rows), keep));
  schedule.epochs += 4;
  schedule.learning_rates[13] = 5000;
  EXPECT_THAT([&] { train(step, inputs_of(Split::by_rows), keep)[alice].get(); },
              Fails(Failure::range, "guard"));

  for (const char* folder : {"checkpoints0", "checkpoints1"}) {
    for (const fs::path& file : files_in(folder)) {
      if (file.filename().string().starts_with("checkpoint.20.")) fs::remove(file);
    }
    EXPECT_THAT(files_in(folder), SizeIs(1));
  }
  schedule.learning_rates[13] = 0.01;
  expect_as_in_the_clear(train(step, inputs_of(Split::by_rows), keep));
}

class Resuming : public Training {
 protected:
  Outcomes resume(const Inputs& inputs, const std::function<void(int, Schedule&)>& adjust = {}) {
    return train(step_of(Split::by_rows), inputs, [&](int role, Schedule& own) {
      keep_checkpoints(role, own);
      if (adjust) adjust(role, own);
    });
  }

  const Inputs usual = inputs_of(Split::by_rows);
};
INSTANTIATE_TEST_SUITE_P(Unguarded, Resuming, ::testing::Values(Settings{.guard = false}));

TEST_P(Resuming, IsRefusedIfTheDataTheFirstWeightsOrPastRatesHaveChanged) {
  expect_as_in_the_clear(resume(usual));
  const std::vector<fs::path> before = files_in("checkpoints0");
  Inputs inputs = usual;
  inputs[bob]["y"] = y_of(2, rows - 1);
  const Outcomes outcomes = resume(inputs);
  EXPECT_THAT([&] { outcomes[bob].get(); }, IsRefused("trained on other values of \"y\""));
  EXPECT_THAT([&] { outcomes[alice].get(); },
              ::testing::ThrowsMessage<Error>(::testing::Not(::testing::HasSubstr("\"y\""))));
  inputs = usual;
  inputs[alice]["w"] = vector_of({0.25, 0.75});
  EXPECT_THAT([&] { resume(inputs)[alice].get(); }, IsRefused("other first values of \"w\""));
  const auto new_rate = [](int, Schedule& own) { own.learning_rates[12] = 0.01; };
  EXPECT_THAT([&] { resume(usual, new_rate)[alice].get(); },
              IsRefused("0.125 from step 1, 0.03 from step 5; keep that, and start any new rate at "
                        "step 13"));
  EXPECT_EQ(files_in("checkpoints0"), before);

  schedule.epochs += 1;
  schedule.learning_rates[13] = 0.01;
  expect_as_in_the_clear(resume(usual));
}

TEST_P(Resuming, IsRefusedIfOneHolderNamesAnotherFolder) {
  schedule.steps_between_checkpoints = 100;
  expect_as_in_the_clear(resume(usual));
  const std::vector<fs::path> before = files_in("checkpoints0");
  const auto mistype = [&](int role, Schedule& own) {
    if (role == bob) own.checkpoints = path("typo");
  };
  for (const auto& outcome : resume(usual, mistype))
    EXPECT_THAT([&] { outcome.get(); }, IsRefused("alice is at step 12 and bob has none"));
  EXPECT_EQ(files_in("checkpoints0"), before);
}

TEST_P(Resuming, StartsAgainIfOnlyOneHolderWroteItsFirstCheckpoint) {
  const auto stop_bob = [](int role, Schedule& own) {
    own.on_step = [role](std::int64_t number, std::int64_t, const NamedArrays&) {
      if (role == bob && number == 3) throw std::runtime_error("killed");
    };
  };
  // Alice may hear of bob's failure before she writes, so she is given a checkpoint of her own.
  schedule.steps_between_checkpoints = 100;
  expect_as_in_the_clear(resume(usual));
  const fs::path written = files_in("checkpoints0").at(0);
  fs::rename(written, path("aside"));
  fs::remove_all(path("checkpoints1"));
  EXPECT_THAT([&] { resume(usual, stop_bob)[alice].get(); }, Fails(Failure::peer, "bob"));
  fs::rename(path("aside"), written);
  expect_as_in_the_clear(resume(usual));
  EXPECT_THAT(files_in("checkpoints0"), SizeIs(1));
}

TEST_P(Resuming, SendsNoDigestOfTheDataAndHeadersOnlyToOwners) {
  const Plan step = step_of(Split::by_rows);
  std::array<std::string, 3> received;
  const auto attempt = [&] {
    return together([&](int role) {
      const auto observer = [&, role](RoleId, std::span<const std::byte> bytes) {
        received.at(role).append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      };
      party::Participant participant(options(role), {.observer = observer});
      Schedule own = schedule;
      keep_checkpoints(role, own);
      return training::train(participant, step, own, usual.at(role), {{"x", {"height", "mass"}}})
          .outputs;
    });
  };
  expect_as_in_the_clear(attempt());
  expect_as_in_the_clear(attempt());
  EXPECT_NE(received[bob].find("height"), std::string::npos);
  EXPECT_EQ(received[provider].find("height"), std::string::npos);

  // The job's digest, those of alice's x, y and w, and the file's checksum.
  const std::string stored = read_file(files_in("checkpoints0").at(0), "checkpoint");
  const std::regex digest("[0-9a-f]{64}");
  const std::vector<std::smatch> digests(std::sregex_iterator(stored.begin(), stored.end(), digest),
                                         {});
  EXPECT_THAT(digests, SizeIs(5));
  for (const std::smatch& found : digests) {
    for (const int role : {bob, provider})
      EXPECT_EQ(received.at(role).find(found.str()), std::string::npos);
  }
}

TEST_P(OneTraining, IsRefusedByAllIfTheRolesDoNotAgree) {
  const Plan step = step_of(Split::by_rows);
  const auto expect_all = [](const Outcomes& outcomes, const std::string& text) {
    for (const auto& outcome : outcomes) EXPECT_THAT([&] { outcome.get(); }, IsRefused(text));
  };
  Inputs inputs = inputs_of(Split::by_rows);
  expect_all(train(step, inputs, [](int role, Schedule& own) { own.order += role == bob ? 1 : 0; }),
             "order: ");
  expect_all(train(step, inputs,
                   [&](int role, Schedule& own) {
                     if (role == bob) keep_checkpoints(role, own);
                   }),
             "give every holder a folder");
  inputs[alice]["y"] = y_of(0, 4);
  inputs[bob]["y"] = y_of(4, rows);
  expect_all(train(step, inputs), "the rows do not pair up");
}

TEST(TrainingOrder, TakesEachRowOnceAnEpochInANewOrderAndTossesNewCoins) {
  const training::Step step(step_of(Split::by_rows));
  const Schedule schedule{.epochs = 2};
  training::Order order(step, schedule, 400);
  std::set<std::int64_t> taken;
  double heads = 0;
  const auto coins = std::ranges::find(step.inputs, "coins 1", &training::Step::Input::name);
  for (int number = 1; number <= 100; ++number) {
    for (const std::int64_t row : order.rows_of(number)) taken.insert(row);
    for (const bool coin : order.value_of(*coins, number).to_vector<bool>()) heads += coin ? 1 : 0;
  }
  EXPECT_THAT(taken, SizeIs(400));
  EXPECT_NEAR(heads, 300, 30);
  EXPECT_NE(order.rows_of(1), order.rows_of(101));
}

TEST(TrainingBuilder, RefusesAStepThatIsNotWhole) {
  TrainingBuilder builder(0.1);
  const Tensor w = builder.state("w", DType::float64, {2});
  builder.report("loss", sum(w), {"bob"});
  EXPECT_THAT([&] { builder.build(); }, IsRefused("has no next value"));
  builder.update("w", w);
  EXPECT_THAT([&] { builder.build(); }, IsRefused("needs a table of data"));
  builder.data("x", DType::float64, {4}, {"bob"});
  builder.data("y", DType::float64, {5}, {"bob"});
  EXPECT_THAT([&] { builder.build(); }, IsRefused("takes 5 rows of \"y\", but 4"));
}

TEST(TrainingBuilder, RefusesLabelsOfNoTable) {
  TrainingBuilder builder(0.1);
  builder.report("sum", sum(builder.data("y", DType::int64, {4}, {"bob"})), {"bob"});
  builder.require_labels("y", 3);
  EXPECT_EQ(training::Step(builder.build()).inputs.back().classes, 3);
  builder.require_labels("Y", 3);
  EXPECT_THAT([&] { builder.build(); }, IsRefused("has no such table"));
}

}  // namespace
}  // namespace tercet::testing
