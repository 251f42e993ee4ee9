#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "cheating_support.h"

// A holder cheats at every message of a program that has every kind of step. With TERCET_ALL_CHEATS
// set, each message gets each kind of cheat. Otherwise the kinds take turns.

namespace tercet::testing {
namespace {

using protocols::Bounds;

const Words honest_input{3, -128, 127, 0, -5}, cheaters_input{-7, 100, 127, 9, 1};
constexpr std::size_t output_count = 27;

/// Lets a holder change its own share between two steps.
using Alteration = std::function<void(int step, const Share&)>;
constexpr int step_count = 7;

RoleProgram every_step(int holders, int cheater, const Alteration& alteration = {}) {
  return [=](Protocol& protocol, int role) {
    int step = 0;
    const auto used = [&](const Share& x) {
      if (alteration && role == cheater) alteration(step++, x);
      return x;
    };
    const Share x =
        input_of(protocol, role, (cheater + 1) % holders, honest_input, Bounds{8, true});
    const Share y = input_of(protocol, role, cheater, cheaters_input, Bounds{8, true});
    const Share z = input_of(protocol, role, cheater, cheaters_input, Bounds{8, true, true});
    const Share sum = used(product_of(protocol, used(x), y) + z);
    const protocols::Tag tag = protocol.test_width(sum, 24);
    const Share quotient = used(protocol.truncate(sum, 2, Rounding::exact));
    Protocol& wide = protocol.in(ring::Ring::bits(40));
    Share positive =
        wide.resize(protocol.resize(used(protocol.relu(quotient, 20)), wide, 0), protocol, 0);
    positive = used(protocol.load(protocol.save(used(positive))));
    const protocols::SortKey key{x, 3};
    const Share sorted =
        protocol.reorder(positive, protocol.rank({&key, 1}, 5), protocols::Move::to_ranks);
    const Share shuffled =
        protocol.reorder(positive, protocol.shuffle(5), protocols::Move::to_ranks);
    const Share reached = protocol.steps(quotient, 20, tensor_of_words({0, 10}),
                                         tensor_of_words({1, 2}).reshape({1, 2}));
    const std::array all{y,
                         z,
                         sorted,
                         reached.reshape({5}),
                         protocol.is_zero(quotient, 20),
                         sum_middle(shuffled.reshape({1, 5, 1})).reshape({1}),
                         protocol.verdicts({&tag, 1})};
    return reveal_to_all(protocol, used(concatenate(all, 0)), holders);
  };
}

/// A cheater may choose its inputs within their bounds, so the output starts with them.
bool is_right(const Words& output) {
  const Words y(output.begin(), output.begin() + 5), z(output.begin() + 5, output.begin() + 10);
  Words right(output.begin(), output.begin() + 10), quotients, order{0, 1, 2, 3, 4};
  for (int i = 0; i < 5; ++i) {
    if (y[i] < -128 || y[i] > 127 || z[i] < -512 || z[i] > 511) return false;
    quotients.push_back((honest_input[i] * y[i] + z[i]) >> 2);
  }
  std::ranges::stable_sort(order, {}, [](int row) { return honest_input[row] & 7; });
  for (const int row : order) right.push_back(std::max(quotients[row], 0));
  const int total = std::reduce(right.end() - 5, right.end());
  for (const int q : quotients) right.push_back((q >= 0 ? 1 : 0) + (q >= 10 ? 2 : 0));
  for (const int q : quotients) right.push_back(q == 0 ? 1 : 0);
  right.insert(right.end(), {total, 1});
  return output == right;
}

/// Gives whether any honest holder has stopped.
bool expect_right_or_stopped(const RelayedRun& run, int holders, int cheater) {
  bool has_stopped = false;
  for (int holder = 0; holder < holders; ++holder) {
    if (holder == cheater) continue;
    if (const std::optional<Error>& error = run.errors[holder]) {
      EXPECT_THAT(error->failure(), ::testing::AnyOf(Failure::cheating, Failure::peer))
          << error->what();
      has_stopped = true;
    } else {
      EXPECT_TRUE(is_right(words_in(run.outputs[holder])));
    }
  }
  return has_stopped;
}

enum class Kind { low_bit, top_bit, last_bit, drop, replay, count };

void change(Kind kind, Relayed& message, const RelayedRun& so_far) {
  std::vector<std::uint8_t>& bytes = message.bytes;
  if (kind == Kind::low_bit) bytes[0] ^= 1;
  if (kind == Kind::top_bit) bytes[std::min<std::size_t>(3, bytes.size() - 1)] ^= 0x80;
  if (kind == Kind::last_bit) bytes.back() ^= 0x80;
  message.is_dropped = kind == Kind::drop;
  if (kind != Kind::replay) return;
  std::ranges::fill(bytes, 0);
  for (const Relayed& earlier : so_far.between(message.from, message.to)) {
    if (earlier.number < message.number && earlier.bytes.size() == bytes.size())
      bytes = earlier.bytes;
  }
}

struct Cheater {
  int holders, holder;
  /// The roles that get the changed message.
  std::vector<int> victims;
};

class Cheats : public ::testing::TestWithParam<Cheater> {
 protected:
  const int holders = GetParam().holders, cheater = GetParam().holder;
  const bool tries_all =
      std::getenv("TERCET_ALL_CHEATS") != nullptr;  // NOLINT(concurrency-mt-unsafe)
};

TEST_P(Cheats, InAnyMessageGiveNoWrongOutputAndNoOutputMessage) {
  const std::vector<int>& victims = GetParam().victims;
  const RelayedRun honest = run_relayed({holders}, every_step(holders, cheater));
  ASSERT_FALSE(expect_right_or_stopped(honest, holders, cheater));
  const std::vector<Relayed> messages = honest.between(cheater, victims[0]);
  const std::size_t output = std::ranges::find(messages, opening_size(output_count),
                                               [](const Relayed& x) { return x.bytes.size(); }) -
                             messages.begin();
  ASSERT_EQ(output < messages.size(), victims[0] < holders);

  constexpr std::size_t kinds = static_cast<int>(Kind::count);
  int runs = 0, stopped = 0;
  for (std::size_t cheat = 0; cheat < kinds * messages.size(); ++cheat) {
    const std::size_t number = cheat / kinds;
    if (!tries_all && messages.size() > 1 && cheat % (2 * kinds + 1) != 0) continue;
    SCOPED_TRACE(::testing::Message() << "message " << number << ", kind " << cheat % kinds);
    const RelayedRun run = run_relayed(
        {holders}, every_step(holders, cheater), [&](Relayed& message, const RelayedRun& so_far) {
          if (message.from == cheater && message.number == number &&
              std::ranges::count(victims, message.to) > 0)
            change(static_cast<Kind>(cheat % kinds), message, so_far);
        });
    runs += 1;
    stopped += expect_right_or_stopped(run, holders, cheater) ? 1 : 0;
    if (number < output && run.errors[victims[0]]) {
      EXPECT_FALSE(has_sent(run, victims[0], opening_size(output_count)));
    }
  }
  // What passes has changed the cheater's own input, or bits that have no meaning.
  EXPECT_GT(stopped, runs * 9 / 10);
  RecordProperty("runs", runs);
  RecordProperty("stopped", stopped);
}

TEST_P(Cheats, InAnOwnShareAreCaughtUnlessItIsNotUsed) {
  int stopped = 0;
  for (int step = 0; step < step_count; ++step) {
    for (const auto& [part, bit] : {std::pair{0, 0}, {0, 31}, {1, 0}, {1, 31}}) {
      SCOPED_TRACE(::testing::Message() << "step " << step << ", part " << part << ", bit " << bit);
      const auto alteration = [step, at = part, by = bit](int now, const Share& x) {
        if (now == step) alter(x, at, by);
      };
      const RelayedRun run = run_relayed({holders}, every_step(holders, cheater, alteration));
      stopped += expect_right_or_stopped(run, holders, cheater) ? 1 : 0;
    }
  }
  EXPECT_GE(stopped,
            4 * (step_count - 1));  // a loaded share keeps its mask, and shuffles read only that
}

INSTANTIATE_TEST_SUITE_P(, Cheats,
                         ::testing::Values(Cheater{2, 0, {1}}, Cheater{2, 1, {0}},
                                           Cheater{2, 1, {2}}, Cheater{3, 0, {2}},
                                           Cheater{3, 1, {0, 2}}),
                         [](const auto& test) {
                           std::string name = std::to_string(test.param.holder) + "_of_" +
                                              std::to_string(test.param.holders) + "_to";
                           for (const int victim : test.param.victims)
                             name += '_' + std::to_string(victim);
                           return name;
                         });

/// The first holder flips a bit of its message after its input. The second must pass the check in
/// that share of runs, within six deviations.
void expect_passes(double chance, const RoleProgram& program, std::size_t bit) {
  constexpr int runs = 2000;
  int passed = 0;
  for (int run = 0; run < runs; ++run)
    passed += run_relayed({.key_bits = {4, 4}}, program, flip(0, 1, 1, bit)).errors[1] ? 0 : 1;
  EXPECT_NEAR(passed, runs * chance, 6 * std::sqrt(runs * chance * (1 - chance)));
  ::testing::Test::RecordProperty("passed", passed);
}

// The error is 2^31·α·χ modulo 2^36, for the honest holder's four bits of α and a uniform χ. It is
// zero if α is, and for each of the four other powers of two in α with a chance of 1/64 in all.
TEST(FourBitKeys, LetAnErrorInTheTopBitPassOnceInEight) {
  const RoleProgram program = [](Protocol& protocol, int role) {
    const Share x = input_of(protocol, role, 0, {5});
    protocol.keep_masks(std::array{x + x});
    return reveal_to_all(protocol, x);
  };
  expect_passes(1.0 / 8, program, 31);
}

TEST(FourBitKeys, LetAFlippedBitPassOnceInSixteen) {
  const RoleProgram program = [](Protocol& protocol, int role) {
    const Share x = input_of(protocol, role, 0, {1});
    protocol.sign(x, 2);
    return reveal_to_all(protocol, x);
  };
  expect_passes(1.0 / 16, program, 0);
}

}  // namespace
}  // namespace tercet::testing
