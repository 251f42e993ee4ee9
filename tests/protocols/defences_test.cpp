#include <array>

#include "cheating_support.h"
#include "protocols/spdz2k/inputs.h"
#include "protocols/spdz2k/outputs.h"
#include "ring/packing.h"
#include "support/errors.h"

// One attack on `spdz2k` for each of its defences. CMakeLists.txt also links this test with a
// protocol that lacks that defence, and expects it to fail.

namespace tercet::testing {
namespace {

void expect_caught(const RelayedRun& run, const std::string& cause, int honest = 0) {
  const std::optional<Error>& error = run.errors[honest];
  if (!error) FAIL() << "the honest holder has not stopped";
  EXPECT_EQ(error->failure(), Failure::cheating);
  EXPECT_THAT(error->what(), ::testing::HasSubstr(cause));
}

// The second holder's messages in `doubling` and `comparing`, if there are two.
enum Place { opening, seed, commitment, sum, nonce, output };

/// Opens three elements, and its output has two.
RoleProgram doubling(int holders = 2, const std::function<void(const Share&)>& cheat = {}) {
  return [=](Protocol& protocol, int role) {
    const Share x = input_of(protocol, role, 0, {1, 2, 3}) << 1;
    if (cheat && role == 1) cheat(x);
    return reveal_to_all(protocol, product_of(protocol, x, x).rows(0, 2), holders);
  };
}

/// Its first check has bits alone.
RingTensor comparing(Protocol& protocol, int role) {
  return reveal_to_all(protocol,
                       protocol.to_integer(protocol.sign(input_of(protocol, role, 0, {1}), 2)));
}

void altered_by_one(const Share& x) { alter(x, 0, 0); }

TEST(Defence, OfNumbers) {
  expect_caught(run_relayed({}, doubling(2, altered_by_one)), "a number does not match");
}

// The first holder adds what is opened to its shares, so only the MAC shows what another has got.
TEST(Defence, OfBits) {
  expect_caught(run_relayed({}, comparing, flip(0, 1, 1)), "a bit does not match", 1);
}

TEST(Defence, AgainstErrorsThatCancel) {
  const auto cheat = [](const Share& x) {
    add_to(x.part()[{1, 1}], scalar(x.ring(), 1));
    subtract_from(x.part()[{2, 1}], scalar(x.ring(), 1));
  };
  const RelayedRun run = run_relayed({}, doubling(2, cheat));
  expect_caught(run, "a number does not match");
  EXPECT_FALSE(has_sent(run, 0, opening_size(2)));
}

TEST(Defence, BeforeAnOutput) {
  EXPECT_TRUE(has_sent(run_relayed({}, doubling()), 0, opening_size(2)));
  EXPECT_FALSE(has_sent(run_relayed({}, doubling(), flip(1, 0, opening)), 0, opening_size(2)));
}

TEST(Defence, OfAnOutput) {
  expect_caught(run_relayed({}, doubling(), flip(1, 0, output)), "a number does not match");
}

TEST(Defence, OfTheCoin) {
  expect_caught(run_relayed({}, doubling(), flip(1, 0, seed)), "seeds or shapes");
}

TEST(Defence, AgainstAProviderThatWasToldOtherShapes) {
  const RoleProgram program = [](Protocol& protocol, int role) {
    const Share x = input_of(protocol, role, 0, {1, 2, 3, 4, 5, 6});
    const Shape shape = role == 2 ? Shape{1, 1, 2, 3} : Shape{1, 1, 3, 2};
    Window window;
    window.strides = window.dilations = {1, 1};
    window.pads_before = window.pads_after = {0, 0};
    const protocols::Product product{ring::Bilinear::convolution(window, 1), x.reshape(shape),
                                     x.rows(0, 4).reshape({1, 1, 2, 2})};
    return reveal_to_all(protocol, protocol.multiply({&product, 1})[0].reshape({2}));
  };
  expect_caught(run_relayed({}, program), "seeds or shapes");
}

/// Alters a bit, and then sends back the honest holder's own messages from `first` to the nonce.
Tampering echo_from(Place first) {
  return [=](Relayed& message, const RelayedRun& so_far) {
    flip(1, 0, opening)(message, so_far);
    if (message.from == 1 && message.number >= first && message.number <= nonce &&
        (first == commitment || message.number == sum))
      message.bytes =
          so_far.between(0, 1).at(message.number + 1).bytes;  // it has sent an input too
  };
}

TEST(Defence, AgainstASumThatIsChosenLast) {
  expect_caught(run_relayed({}, comparing, echo_from(sum)), "broken its commitment");
}

TEST(Defence, AgainstAnEchoedCommitment) {
  expect_caught(run_relayed({}, comparing, echo_from(commitment)), "broken its commitment");
}

// Or a cheater could try every key against it before it commits itself.
TEST(Defence, OfWhatACommitmentHides) {
  const crypto::Key secret = crypto::Key::random();
  const auto sent = [&] { return run_relayed({.secret = &secret}, doubling()).between(1, 0); };
  const std::vector<Relayed> first = sent(), second = sent();
  EXPECT_EQ(first.at(sum).bytes, second.at(sum).bytes);
  EXPECT_NE(first.at(commitment).bytes, second.at(commitment).bytes);
}

TEST(Defence, AgainstDifferentValuesForDifferentPeers) {
  expect_caught(run_relayed({3}, doubling(3), flip(1, 0, opening)), "received different values");
}

TEST(Defence, AgainstASecondTryUnderTheSameKeys) {
  const RoleProgram program = [](Protocol& protocol, int role) {
    try {
      return doubling(2, altered_by_one)(protocol, role);
    } catch (const Error&) {
      return doubling()(protocol, role);
    }
  };
  expect_caught(run_relayed({}, program), "keys are retired");
}

TEST(Defence, OfEachTurnOfAShuffle) {
  const RoleProgram program = [](Protocol& protocol, int role) {
    const Share x = input_of(protocol, role, 0, {1, 2, 3});
    const Share y = protocol.reorder(x, protocol.shuffle(3), protocols::Move::to_ranks);
    return reveal_to_all(protocol, y.rows(0, 2));
  };
  // The second holder changes the rows that it gets, so its share agrees with what it sends.
  const RelayedRun run = run_relayed({}, program, flip(0, 1, 2));
  expect_caught(run, "a number does not match");
  EXPECT_FALSE(has_sent(run, 0, opening_size(2)));
}

TEST(Defence, OfAnInputsBounds) {
  const Words wild{256, -1, 1 << 30, -(1 << 30) + 5, 511, 1000};
  for (const protocols::Bounds bounds : {protocols::Bounds{1}, {8}, {8, true}, {8, true, true}}) {
    const RoleProgram program = [&](Protocol& protocol, int role) {
      return reveal_to_all(protocol, input_of(protocol, role, 1, wild, bounds));
    };
    const int width = bounds.bits + (bounds.is_loose ? protocols::Bounds::slack : 0);
    const int low = bounds.is_signed ? -(1 << (width - 1)) : 0;
    const Words got = words_in(run_relayed({}, program).outputs[0]);
    EXPECT_EQ(got.size(), wild.size());
    EXPECT_THAT(got, ::testing::Each(
                         ::testing::AllOf(::testing::Ge(low), ::testing::Lt(low + (1 << width)))));
  }
}

TEST(Defence, AgainstInputsWhoseExcessesCancelInARangeTest) {
  const RoleProgram program = [](Protocol& protocol, int role) {
    const protocols::Tag tag =
        protocol.test_width(input_of(protocol, role, 1, {1 << 12, -(1 << 12)}), 10);
    return reveal_to_all(protocol, protocol.verdicts({&tag, 1}));
  };
  EXPECT_EQ(words_in(run_relayed({}, program).outputs[0]), Words{0});
}

TEST(Defence, OfSavedShares) {
  std::array<std::vector<RingTensor>, 3> saved;
  run_relayed({}, [&](Protocol& protocol, int role) {
    saved.at(role) = protocol.save(input_of(protocol, role, 0, {7, -8}));
    return RingTensor();
  });
  const RoleProgram load = [&](Protocol& protocol, int role) {
    return reveal_to_all(protocol, protocol.load(saved.at(role)));
  };
  EXPECT_EQ(words_in(run_relayed({}, load).outputs[0]), (Words{7, -8}));
  for (const std::size_t part : {0, 1}) {
    const RingTensor first = saved[1][part][{0, 1}], one = scalar(first.ring(), 1);
    add_to(first, one);
    expect_caught(run_relayed({}, load),
                  part == 0 ? "a number does not match" : "not those that were saved");
    subtract_from(first, one);
  }
}

// The numbers follow from docs/formats.md, with OpenSSL's own AES and SHA-256.
TEST(SavedUnderSpdz2k, AKeptSampleStillLoads) {
  const RoleProgram load = [](Protocol& protocol, int role) {
    const std::uint64_t first = role == 0 ? 11 : 33;
    const std::array<std::uint64_t, 6> words{first,
                                             first + 11,
                                             0x37298fd2c3c208c4,
                                             0x91b34c5838183614,
                                             0xe0de00433405a491,
                                             0xe593bf4d2d5605cc};
    const RingTensor seeds(ring::Ring::bits(64), {6},
                           Buffer::copy_of(std::as_bytes(std::span(words))));
    const RingTensor masked = tensor_of_words({1349706942, 1944880169});
    return reveal_to_all(
        protocol,
        protocol.load({role < 2 ? masked : RingTensor::blank(masked.ring(), {2}), seeds}));
  };
  EXPECT_EQ(words_in(run_relayed({}, load).outputs[0]), (Words{7, -8}));
}

TEST(Defence, OfAClientsInputAndAnswer) {
  const RingTensor x = tensor_of_words({7, -8});
  std::vector<Buffer> parts = protocols::spdz2k::split_for_all(x, 2), answers(3);
  const RoleProgram echo = [&](Protocol& protocol, int role) {
    answers[role] = protocol.for_client(protocol.from_client(parts[role], x.shape()));
    return RingTensor();
  };
  const auto joined = [&] {
    return protocols::spdz2k::join_from_all(answers, x.ring(), x.shape());
  };
  run_relayed({}, echo);
  EXPECT_EQ(words_in(joined()), (Words{7, -8}));
  answers[0].span()[0] ^= std::byte{1};
  EXPECT_THAT(joined, Fails(Failure::cheating, "different answers"));

  parts[1] = Buffer::copy_of(parts[1].span());
  parts[1].span()[0] ^= std::byte{1};
  expect_caught(run_relayed({}, echo), "a number does not match");
}

}  // namespace
}  // namespace tercet::testing
