#include "provider/dealing.h"

#include <gmock/gmock.h>

#include <future>

#include "ring/arithmetic.h"
#include "support/errors.h"

namespace tercet::testing {
namespace {

using provider::Dealing;
using ring::Ring;
using ring::RingTensor;

class Dealt : public ::testing::Test {
 protected:
  Dealt() {
    for (net::Mesh& mesh : meshes)
      sides.emplace_back(provider::Links(mesh), RoleId{2}, std::vector<RoleId>{{0}, {1}});
  }

  RingTensor blank(std::int64_t count) const { return RingTensor::blank(ring, {count}); }
  static bool is_zero(const RingTensor& x) {
    return std::ranges::count(x.words<std::uint64_t>(), 0) == x.size();
  }

  const Ring ring = Ring::bits(64);
  std::vector<net::Mesh> meshes = net::connect_in_memory({"alice", "bob", "provider"});
  std::vector<Dealing> sides;
};

TEST_F(Dealt, MasksCostNoTrafficAndOnlyTheDealerKnowsThem) {
  const provider::Mask a = sides[0].random(ring, {100}), b = sides[1].random(ring, {100});
  const provider::Mask dealer = sides[2].random(ring, {100});
  EXPECT_TRUE(is_zero(a.share + b.share - dealer.clear));
  EXPECT_FALSE(is_zero(a.share - b.share));
  EXPECT_TRUE(a.clear.is_blank() && b.clear.is_blank() && dealer.share.is_blank());
  EXPECT_EQ(meshes[2].take_traffic().bytes_sent, 0);
}

TEST_F(Dealt, TheDealerRunsAheadAndSendsEachElementOnce) {
  constexpr std::int64_t count = 100'000;
  const RingTensor value = RingTensor::zeros(ring, {count}) + scalar(ring, 7);
  sides[2].deal(value);
  const net::Traffic traffic = meshes[2].take_traffic();
  EXPECT_EQ(traffic.bytes_sent, 8 * count + net::header_size * traffic.messages_sent);
  EXPECT_TRUE(is_zero(sides[0].deal(blank(count)) + sides[1].deal(blank(count)) - value));
}

TEST_F(Dealt, AReceiverThatAsksForSomethingElseStops) {
  sides[2].random(ring, {5});
  sides[2].deal(RingTensor::zeros(ring, {8}));
  sides[0].random(ring, {6});
  EXPECT_THAT([&] { sides[0].deal(blank(8)); }, Fails(Failure::peer, "provider"));
}

TEST_F(Dealt, AShortfallIsAnError) {
  { const net::Mesh gone = std::move(meshes[2]); }
  EXPECT_THAT([&] { sides[0].deal(blank(8)); }, Fails(Failure::peer, "provider"));
}

TEST_F(Dealt, ALeftoverIsAnError) {
  sides[2].deal(RingTensor::zeros(ring, {8}));
  [[maybe_unused]] const auto bob = std::async([&] { meshes[1].barrier(); });
  [[maybe_unused]] const auto dealer = std::async([&] { meshes[2].barrier(); });
  EXPECT_THAT([&] { meshes[0].barrier(); }, Fails(Failure::peer, "provider"));
  meshes[0].abort("it failed");
}

}  // namespace
}  // namespace tercet::testing
