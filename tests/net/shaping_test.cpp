#include "net/shaping.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "net/loopback_roles.h"
#include "net/transport.h"

// A lower bound on a time is exact. An upper bound leaves room for a busy machine.

namespace tercet::net {
namespace {

using Stopwatch = std::chrono::steady_clock;

constexpr std::size_t megabyte = 1'000'000;

enum class Carrier { memory, tls };

class ShapingTest : public ::testing::TestWithParam<Carrier> {
 protected:
  void shape(const LinkShape& link) {
    for (Mesh& mesh : meshes) mesh.shape(link);
    start = Stopwatch::now();
  }

  Mesh& at(RoleId role) { return meshes[role.index]; }
  double elapsed() const { return std::chrono::duration<double>(Stopwatch::now() - start).count(); }

  std::vector<Mesh> meshes = GetParam() == Carrier::memory ? connect_in_memory(three_names)
                                                           : LoopbackRoles().connect_all();
  Stopwatch::time_point start;
};

INSTANTIATE_TEST_SUITE_P(Net, ShapingTest, ::testing::Values(Carrier::memory, Carrier::tls),
                         [](const auto& test) {
                           return test.param == Carrier::memory ? "memory" : "tls";
                         });

TEST_P(ShapingTest, AnAnswerTakesOneRoundTrip) {
  shape({.round_trip_seconds = 0.4});
  at(alice).send(bob, pattern(8));
  at(bob).send(alice, at(bob).receive(alice, 8));
  EXPECT_GE(elapsed(), 0.2);
  at(alice).receive(bob, 8);
  EXPECT_GE(elapsed(), 0.4);
  EXPECT_LT(elapsed(), 0.8);
}

TEST_P(ShapingTest, MessagesInFlightShareTheirDelayAndKeepTheirOrderAndCounts) {
  shape({.round_trip_seconds = 0.2});
  for (std::uint64_t i = 0; i < 50; ++i) at(alice).send(bob, pattern(100, i), i);
  for (std::uint64_t i = 0; i < 50; ++i) {
    EXPECT_TRUE(std::ranges::equal(at(bob).receive(alice, 100, i).span(), pattern(100, i).span()));
  }
  EXPECT_GE(elapsed(), 0.1);
  EXPECT_LT(elapsed(), 1);
  EXPECT_EQ(at(alice).traffic().bytes_sent, 50 * (100 + header_size));
  EXPECT_EQ(at(bob).traffic().rounds, 1);
}

TEST_P(ShapingTest, EachDirectedLinkHasTheWholeBandwidth) {
  shape({.bits_per_second = 8e6});
  run_roles(meshes, [&](Mesh& mesh) {
    for (int piece = 0; piece < 4; ++piece) {
      for (const RoleId peer : {alice, bob, carol}) {
        if (peer != mesh.self()) mesh.send(peer, pattern(megabyte / 10));
      }
    }
    EXPECT_LT(elapsed(), 0.4) << "sending waited for the link";
    for (const RoleId peer : {alice, bob, carol}) {
      if (peer == mesh.self()) continue;
      for (int piece = 0; piece < 4; ++piece) mesh.receive(peer, megabyte / 10);
      EXPECT_GE(elapsed(), 0.4);
    }
  });
  EXPECT_LT(elapsed(), 0.8);
}

TEST_P(ShapingTest, ASenderHasRoomOnlyOnceTheLinkHasTakenItsBytes) {
  const Buffer message = pattern(most_queued / 4);
  shape({.bits_per_second = 8.0 * 4 * most_queued});
  run_roles(meshes, [&](Mesh& mesh) {
    for (int i = 0; i < 8; ++i) {
      if (mesh.self() == alice) mesh.send(bob, message);
      if (mesh.self() == bob) mesh.receive(alice, message.size());
    }
    if (mesh.self() != alice) return;
    mesh.wait_for_room(bob);
    EXPECT_GE(elapsed(), 0.25);
  });
}

TEST_P(ShapingTest, ASenderThatWaitsForRoomHearsOfAFailure) {
  shape({.bits_per_second = 8});
  at(alice).send(bob, pattern(most_queued + megabyte));
  const std::jthread quitter([&] {
    std::this_thread::sleep_for(100ms);
    at(carol).abort("it gave up");
  });
  EXPECT_THAT([&] { at(alice).wait_for_room(bob); }, Fails(Failure::peer, "carol stopped"));
}

}  // namespace
}  // namespace tercet::net
