#include <gmock/gmock.h>

#include <map>
#include <set>

#include "harness.h"
#include "ring/packing.h"
#include "session/job.h"
#include "tercet/operations.h"

// What each role sees. The secrets here are all zeros or all one marker, so that any bit of them
// that got through would stand out.

namespace tercet::testing {
namespace {

using Bytes = std::vector<std::uint8_t>;
using ring::RingTensor;

constexpr std::int64_t count = 1 << 14;

/// Pearson's test, on each of the eight bytes of a word and on all together. Uniform bytes fail one
/// such test less than once in 10^10 times.
bool looks_uniform(const Bytes& bytes) {
  const auto passes = [&](std::size_t first, std::size_t step) {
    std::array<double, 256> seen{};
    double total = 0;
    for (std::size_t i = first; i < bytes.size(); i += step, ++total) ++seen.at(bytes[i]);
    double statistic = 0;
    for (const double n : seen) statistic += (n - total / 256) * (n - total / 256) / (total / 256);
    return statistic < 460;
  };
  for (std::size_t first = 0; first < 8 && bytes.size() >= 8192; ++first) {
    if (!passes(first, 8)) return false;
  }
  return passes(0, 1);
}

/// What the first holder can make of each opening: its own message and the others', added byte by
/// byte and XORed. Random shares make every single message uniform; only a mask makes these so.
std::vector<Bytes> openings(const std::vector<Message>& messages, int holders) {
  std::map<int, std::vector<const Bytes*>> sent;
  for (const Message& message : messages) {
    if (message.from.index < holders && message.to.index == (message.from.index == 0 ? 1 : 0)) {
      sent[message.from.index].push_back(&message.bytes);
    }
  }
  std::vector<Bytes> opened;
  for (std::size_t step = 0; step < sent[1].size(); ++step) {
    Bytes sum(sent[1][step]->size()), parity(sum.size());
    for (const auto& [from, list] : sent) {
      for (std::size_t i = 0; i < sum.size(); ++i) {
        sum[i] += list.at(step)->at(i);
        parity[i] ^= list.at(step)->at(i);
      }
    }
    opened.insert(opened.end(), {sum, parity});
  }
  return opened;
}

/// How many aligned 16-byte blocks occur more than once.
std::size_t repeated_blocks(const std::vector<Bytes>& all) {
  std::vector<std::array<std::uint8_t, 16>> blocks;
  for (const Bytes& bytes : all) {
    for (std::size_t at = 0; at + 16 <= bytes.size(); at += 16) {
      std::memcpy(blocks.emplace_back().data(), &bytes[at], 16);
    }
  }
  EXPECT_FALSE(blocks.empty());
  std::ranges::sort(blocks);
  return std::ranges::unique(blocks).size();
}

void add_view(std::vector<Bytes>& view, const std::vector<Message>& messages, RoleId role) {
  for (const Message& message : messages) {
    if (message.to == role) view.push_back(message.bytes);
  }
}

class Privacy : public ::testing::TestWithParam<Configuration> {
 protected:
  /// The messages of the primitive alone, without those that reveal its result.
  std::vector<Message> watch(Harness& session, const Primitive& primitive,
                             Operands known = Operands::unknown) const {
    const RingTensor zeros = RingTensor::zeros(session.ring(), {count});
    std::vector<Message> messages = session.record([&] {
      session.run(
          {zeros, zeros},
          [&](Protocol& protocol, const Shares& x) { return primitive(protocol, x).rows(0, 0); },
          known);
    });
    std::erase_if(messages, [](const Message& message) { return message.bytes.empty(); });
    return messages;
  }

  const int k = GetParam().bits;
  const int holders = GetParam().holders;
  Harness harness{GetParam()};
};

TEST_P(Privacy, EveryMessageAndEveryOpeningLooksUniform) {
  for (const auto& [name, primitive] : every_primitive(k)) {
    const std::vector<Message> messages = watch(harness, primitive);
    for (const Message& message : messages) EXPECT_TRUE(looks_uniform(message.bytes)) << name;
    const std::vector<Bytes> opened = openings(messages, holders);
    EXPECT_FALSE(opened.empty()) << name;
    for (const Bytes& bytes : opened) EXPECT_TRUE(looks_uniform(bytes)) << name;
  }
}

TEST_P(Privacy, AKnownOperandAndItsPartnerAreMasked) {
  // Shares of a constant are not random, so here the mask is all that hides the partner.
  const Primitive by_constant = [](Protocol& protocol, const Shares& x) {
    return product()(protocol,
                     {protocol.constant(RingTensor::zeros(protocol.ring(), {count})), x[1]});
  };
  const std::vector<Message> messages = watch(harness, by_constant, Operands::second_known);
  EXPECT_GE(std::ssize(messages), 2 * (holders - 1));
  for (const Message& message : messages) EXPECT_TRUE(looks_uniform(message.bytes));
}

TEST_P(Privacy, TheProviderReceivesNothing) {
  for (const auto& [name, primitive] : every_primitive(k)) {
    const std::vector<Message> messages = harness.record([&, &step = primitive] {
      harness.run_on({{1}, {1}}, step);
    });
    EXPECT_FALSE(messages.empty());
    for (const Message& message : messages) EXPECT_LT(message.to.index, holders) << name;
  }
}

TEST_P(Privacy, NothingRepeatsInOneSessionOrBetweenTwo) {
  Harness second(GetParam());
  for (const auto& [name, primitive] : every_primitive(k)) {
    std::vector<Bytes> view, opened;
    for (Harness* session : {&harness, &harness, &second}) {
      const std::vector<Message> messages = watch(*session, primitive);
      add_view(view, messages, RoleId{1});
      std::ranges::move(openings(messages, holders), std::back_inserter(opened));
    }
    EXPECT_EQ(repeated_blocks(view), 0) << name;
    EXPECT_EQ(repeated_blocks(opened), 0) << name;
  }
}

TEST_P(Privacy, InputSharesLookUniform) {
  const RingTensor zeros = RingTensor::zeros(harness.ring(), {count});
  harness.run({zeros}, [](Protocol&, const Shares& x) {
    if (x[0].part().is_blank()) return x[0];
    const Buffer packed = pack(x[0].part());
    const auto* first = reinterpret_cast<const std::uint8_t*>(packed.data());
    EXPECT_TRUE(looks_uniform({first, first + packed.size()}));
    return x[0];
  });
}

TEST_P(Privacy, OnlyTheRecipientGetsAnOutputAndItLearnsNoShare) {
  const std::vector<Message> messages = harness.record([&] {
    harness.run({}, [](Protocol& protocol, const Shares&) {
      return protocol.constant(RingTensor::zeros(protocol.ring(), {count}));
    });
  });
  EXPECT_EQ(std::ssize(messages), holders - 1);
  for (const Message& message : messages) {
    EXPECT_EQ(message.to.index, holders - 1);
    EXPECT_TRUE(looks_uniform(message.bytes));
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Privacy,
    ::testing::ValuesIn(std::vector<Configuration>{
        {"beaver", 8, 2}, {"beaver", 32, 5}, {"beaver", 64, 2}, {"beaver", 64, 3}}),
    name_of);

/// A small network whose weights and inputs all have one value.
class PlanPrivacy : public ::testing::Test {
 protected:
  static constexpr double marker = 0x1a2b3c4d / 65536.0;

  static Plan network() {
    PlanBuilder builder;
    const Tensor x = builder.input("x", DType::float64, {Dim::batch(), 64}, "bob");
    const Tensor w = builder.input("w", DType::float64, {64, 64}, "alice");
    const Tensor hidden = relu(matmul(x * 0x1p-20, w) - 1.0) * 0x1p-20;
    builder.output("y", argmax(matmul(hidden, w) * hidden + relu(x), 1), {"bob"});
    return builder.build();
  }

  static std::vector<Message> run(Harness& harness) {
    const Array values({64, 64}, std::vector<double>(4096, marker));
    const std::array<NamedArrays, 3> inputs{NamedArrays{{"w", values}}, {{"x", values}}, {}};
    session::LocalRoles& roles = harness.roles();
    return harness.record([&] {
      roles.run([&](RoleId role) {
        session::Job(roles.roster(), role, network(), inputs.at(role.index))
            .run(roles.protocol(role), roles.mesh(role), 64);
      });
    });
  }

  static bool shows_marker(const std::vector<Message>& messages) {
    const Bytes encoded{0x4d, 0x3c, 0x2b, 0x1a, 0, 0, 0, 0};
    return std::ranges::any_of(messages, [&](const Message& message) {
      return !std::ranges::search(message.bytes, encoded).empty();
    });
  }
};

TEST_F(PlanPrivacy, APlanRunTwiceInOneSessionRepeatsNoMask) {
  Harness harness({"beaver", 64, 2});
  std::array<std::vector<Bytes>, 2> views;
  for (int repeat = 0; repeat < 2; ++repeat) {
    const std::vector<Message> messages = run(harness);
    EXPECT_FALSE(shows_marker(messages));
    for (const int holder : {0, 1}) add_view(views.at(holder), messages, {holder});
  }
  for (const std::vector<Bytes>& view : views) EXPECT_EQ(repeated_blocks(view), 0);
}

TEST_F(PlanPrivacy, TheseChecksCatchAProtocolThatHidesNothing) {
  Harness harness({"plain", 64, 2});
  const std::vector<Message> messages = run(harness);
  std::vector<Bytes> view;
  add_view(view, messages, {0});
  EXPECT_TRUE(shows_marker(messages));
  EXPECT_FALSE(looks_uniform(view.at(0)));
  EXPECT_GT(repeated_blocks(view), 0);
}

}  // namespace
}  // namespace tercet::testing
