#include <gmock/gmock.h>

#include <atomic>
#include <map>
#include <set>

#include "harness.h"
#include "ring/arithmetic.h"
#include "ring/packing.h"
#include "runtime/job.h"
#include "tercet/operations.h"

// What each role sees. The secrets here are all zeros or all one marker, so that any bit of them
// that got through would stand out.

namespace tercet::testing {
namespace {

using Bytes = std::vector<std::uint8_t>;
using ring::RingTensor;

constexpr std::int64_t count = ring::tile_size;

/// Pearson's test, on each of the eight bytes of a word and on all together. Uniform bytes fail one
/// such test less than once in 10^10 times.
bool looks_uniform(const Bytes& bytes, int symbols = 256) {
  const auto passes = [&](std::size_t first, std::size_t step) {
    std::vector<double> seen(symbols);
    double total = 0;
    for (std::size_t i = first; i < bytes.size(); i += step, ++total) ++seen.at(bytes[i]);
    double statistic = 0;
    const double even = total / symbols;
    for (const double n : seen) statistic += (n - even) * (n - even) / even;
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
  return blocks.end() - std::unique(blocks.begin(), blocks.end());
}

void add_view(std::vector<Bytes>& view, const std::vector<Message>& messages, RoleId role) {
  for (const Message& message : messages) {
    if (message.to == role) view.push_back(message.bytes);
  }
}

class Privacy : public ::testing::TestWithParam<Configuration> {
 protected:
  /// The messages of the primitive alone. Its operands are shares of a constant, which are not
  /// random at all, so that masks are all that hides them.
  static std::vector<Message> watch(Harness& session, const Primitive& primitive) {
    std::vector<Message> messages = session.record([&] {
      session.run({}, [&](Protocol& protocol, const Shares&) {
        const auto zeros = [&] {
          return protocol.constant(RingTensor::zeros(session.ring(), {count}));
        };
        return primitive(protocol, {zeros(), zeros()}).rows(0, 0);
      });
    });
    return long_ones(std::move(messages));
  }

  /// Too short to judge are the empty output, the public hash key of `fss`, and a check of MACs.
  static std::vector<Message> long_ones(std::vector<Message> messages) {
    const std::size_t most = has_macs() ? 32 : 16;
    std::erase_if(messages, [&](const Message& message) { return message.bytes.size() <= most; });
    return messages;
  }
  static bool has_macs() { return protocols::protocol_named(GetParam().protocol).catches_cheating; }

  /// `snn` sends elements of a small prime field, one to a byte.
  int symbols_of(const Bytes& bytes) const {
    const int symbols = std::ranges::max(bytes) + 1;
    const std::set<int> primes{3, 5, 7, 11, 13, 17, 19, 29, 37, 53, 67};
    return GetParam().protocol == "snn" && primes.contains(symbols) ? symbols : 256;
  }

  const int k = GetParam().bits;
  const int holders = GetParam().holders;
  const bool is_replicated = GetParam().protocol == "replicated";
  /// The holders who open values among themselves.
  const int committee = is_replicated ? 2 : holders;
  Harness harness{GetParam()};
};

TEST_P(Privacy, EveryMessageAndEveryOpeningLooksUniform) {
  for (const auto& [name, primitive] : every_primitive(k)) {
    const std::vector<Message> messages = watch(harness, primitive);
    EXPECT_EQ(messages.empty(), is_replicated && name == "product") << name;
    for (const Message& message : messages)
      EXPECT_TRUE(looks_uniform(message.bytes, symbols_of(message.bytes))) << name;
    if (!GetParam().modulus.empty()) continue;  // see StatisticalMasks
    for (const Bytes& bytes : openings(messages, committee))
      EXPECT_TRUE(looks_uniform(bytes)) << name;
  }
}

TEST_P(Privacy, TestsOfRangesAndChangesOfRingSendOnlyUniformMessages) {
  if (!GetParam().modulus.empty()) return;  // it tests by `steps`, and has no other ring
  for (const auto& [name, primitive] : range_primitives(k)) {
    std::vector<Message> messages = watch(harness, primitive);
    // The verdict's comparison has one element, so most of each word is padding.
    std::erase_if(messages,
                  [](const Message& message) { return message.bytes.size() < count / 8; });
    EXPECT_FALSE(messages.empty()) << name;
    for (const Message& message : messages)
      EXPECT_TRUE(looks_uniform(message.bytes, symbols_of(message.bytes))) << name;
    for (const Bytes& bytes : openings(messages, committee))
      EXPECT_TRUE(looks_uniform(bytes)) << name;
  }
}

TEST_P(Privacy, SortingAndShufflingSendOnlyUniformMessagesAndNoneToTheDealer) {
  if (k < 16 || !GetParam().modulus.empty()) return;  // it could not number the rows, or pack them
  for (const Primitive& primitive : {sorting_by(5), shuffling()}) {
    const std::vector<Message> messages = watch(harness, primitive);
    EXPECT_FALSE(messages.empty());
    EXPECT_EQ(std::ranges::count(messages, RoleId{is_replicated ? 2 : holders}, &Message::to), 0);
    for (const Message& message : messages) EXPECT_TRUE(looks_uniform(message.bytes));
  }
}

TEST_P(Privacy, AKnownOperandAndItsPartnerAreMasked) {
  const RingTensor zeros = RingTensor::zeros(harness.ring(), {count});
  const Primitive by_constant = [&](Protocol& protocol, const Shares& x) {
    return product()(protocol, {protocol.constant(zeros), x[0]});
  };
  const std::vector<Message> messages =
      long_ones(harness.record([&] { harness.run({zeros}, by_constant, Operands::first_known); }));
  EXPECT_GE(std::ssize(messages), holders);
  for (const Message& message : messages) EXPECT_TRUE(looks_uniform(message.bytes));
}

TEST_P(Privacy, AKeptMaskHidesOneValueHoweverItIsRearranged) {
  const auto with_uses = [](int uses) {
    return [=](Protocol& protocol, const Shares& x) {
      const Shares kept = protocol.keep_masks(x);
      Share y = kept[0];
      for (int use = 1; use <= uses; ++use) {
        const Share rows = concatenate(kept, 0).rows(use, count);
        y = product()(protocol, {protocol.keep_masks({&rows, 1})[0], kept[1]});
      }
      return y;
    };
  };
  const std::vector<Message> once = watch(harness, with_uses(0));
  const std::vector<Message> often = watch(harness, with_uses(3));
  const auto is_from_holder = [&](const Message& message) { return message.from.index < holders; };
  EXPECT_EQ(std::ranges::count_if(often, is_from_holder),
            std::ranges::count_if(once, is_from_holder));
  if (is_replicated) return;  // its products send nothing
  std::vector<Bytes> view;
  add_view(view, often, RoleId{1});
  EXPECT_EQ(repeated_blocks(view), 0);
  for (const Message& message : often) EXPECT_TRUE(looks_uniform(message.bytes));
  if (!GetParam().modulus.empty()) return;
  EXPECT_EQ(repeated_blocks(openings(often, committee)), 0);
  for (const Bytes& bytes : openings(often, committee)) EXPECT_TRUE(looks_uniform(bytes));
}

TEST_P(Privacy, ADealerReceivesNothing) {
  // The helper of `snn` receives two vectors for each comparison, and nothing for anything else.
  const RoleId dealer{is_replicated ? 2 : holders};
  const std::map<std::string, int> comparisons{
      {"product", 0},   {"truncation", 0}, {"exactly truncating relu", 2},
      {"zero test", 2}, {"look-up", 3},    {"steps", 3}};
  for (const auto& [name, primitive] : every_primitive(k)) {
    const int each = comparisons.contains(name) ? comparisons.at(name) : 1;
    EXPECT_EQ(std::ranges::count(watch(harness, primitive), dealer, &Message::to),
              GetParam().protocol == "snn" ? 2L * each * (count / ring::tile_size) : 0)
        << name;
  }
}

TEST_P(Privacy, NothingRepeatsInOneSessionOrBetweenTwo) {
  Harness second(GetParam());
  for (const auto& [name, primitive] : every_primitive(k)) {
    if (is_replicated && name == "product") continue;
    std::vector<Bytes> view, opened;
    for (Harness* session : {&harness, &harness, &second}) {
      const std::vector<Message> messages = watch(*session, primitive);
      add_view(view, messages, RoleId{1});
      std::ranges::move(openings(messages, committee), std::back_inserter(opened));
    }
    // In the smallest fields, blocks repeat by chance.
    std::erase_if(view, [&](const Bytes& bytes) { return symbols_of(bytes) < 17; });
    EXPECT_EQ(repeated_blocks(view), 0) << name;
    EXPECT_EQ(repeated_blocks(opened), 0) << name;
  }
}

TEST_P(Privacy, TheOtherHoldersSharesOfAnInputLookUniform) {
  const RingTensor zeros = RingTensor::zeros(harness.ring(), {count});
  std::atomic<int> uniform = 0;
  const Primitive look = [&](Protocol&, const Shares& x) {
    if (x[0].part().is_blank()) return x[0];
    // With MACs, all that another holder has of it is the owner's message, and a share of the MAC.
    const Buffer packed = pack(is_replicated ? x[0].parts()[0] + x[0].parts()[1]
                               : has_macs()  ? x[0].kept_mask().value().opened
                                             : x[0].part());
    const auto* first = reinterpret_cast<const std::uint8_t*>(packed.data());
    uniform += looks_uniform({first, first + packed.size()}) ? 1 : 0;
    return x[0];
  };
  harness.run({zeros}, look, Operands::first_known);
  EXPECT_EQ(uniform,
            is_replicated ? 2 : holders);  // a replicated owner's components sum to its input
}

TEST_P(Privacy, OnlyTheRecipientGetsAnOutputAndItLearnsNoShare) {
  std::vector<Message> messages = long_ones(harness.record([&] {
    harness.run({}, [](Protocol& protocol, const Shares&) {
      return protocol.constant(RingTensor::zeros(protocol.ring(), {count}));
    });
  }));
  if (has_macs()) {  // all holders open it under a mask, and only the recipient gets that
    for (const Bytes& bytes : openings(messages, holders)) EXPECT_TRUE(looks_uniform(bytes));
    std::erase_if(messages, [&](const Message& message) { return message.from.index < holders; });
  }
  EXPECT_EQ(std::ssize(messages), has_macs() ? 1 : holders - 1);
  for (const Message& message : messages) {
    EXPECT_EQ(message.to.index, holders - 1);
    EXPECT_TRUE(looks_uniform(message.bytes));
  }
}

std::vector<Configuration> private_configurations() {
  std::vector<Configuration> all = with_each_ring({8, 32, 64, 128});
  std::erase_if(all, [](const Configuration& c) {
    return !protocols::protocol_named(c.protocol).is_private();
  });
  all.insert(
      all.end(),
      {{"beaver", 32, 5}, {"beaver", 64, 3}, {"spdz2k", 32, 3}, {"beaver", 85, 2, "2^127-1"}});
  return all;
}

INSTANTIATE_TEST_SUITE_P(, Privacy, ::testing::ValuesIn(private_configurations()), name_of);

TEST(StatisticalMasks, AreFortyBitsWiderThanTheValuesAndUniform) {
  Harness harness({"beaver", 85, 2, "2^127-1"});
  for (const Primitive& primitive : {truncation(16), rectifier(64), sign_as_integer(8)}) {
    const std::vector<Message> messages = harness.record(
        [&] { harness.run({RingTensor::zeros(harness.ring(), {ring::tile_size})}, primitive); });
    const auto first_from = [&](int holder) {
      const Bytes& bytes = std::ranges::find(messages, RoleId{holder}, &Message::from)->bytes;
      return unpack(Buffer::copy_of(std::as_bytes(std::span(bytes))), harness.ring(),
                    {ring::tile_size});
    };
    const Buffer opened = pack(convert(first_from(0) + first_from(1), ring::Ring::bits(85 + 40)));
    const auto* first = reinterpret_cast<const std::uint8_t*>(opened.data());
    EXPECT_TRUE(looks_uniform({first, first + opened.size()}));
  }
}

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
    runtime::LocalRoles& roles = harness.roles();
    return harness.record([&] {
      roles.run([&](RoleId role) {
        runtime::Job(roles.roster(), role, network(), inputs.at(role.index))
            .run(roles.protocol(role), roles.mesh(role), {{"batch", 64}});
      });
    });
  }

  static bool shows_marker(const std::vector<Message>& messages) {
    const Bytes encoded{0x4d, 0x3c, 0x2b, 0x1a, 0, 0, 0, 0};
    return std::ranges::any_of(messages, [&](const Message& message) {
      return std::search(message.bytes.begin(), message.bytes.end(), encoded.begin(),
                         encoded.end()) != message.bytes.end();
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
