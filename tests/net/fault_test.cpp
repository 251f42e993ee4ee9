#include <ctime>
#include <thread>

#include "net/loopback_roles.h"
#include "net/proxy.h"

namespace tercet::net {
namespace {

using Fault = Proxy::Fault;

/// Carol reaches each of the others through a proxy.
class FaultTest : public ::testing::Test {
 protected:
  void connect_all(std::chrono::milliseconds silence_timeout) {
    roles.silence_timeout = silence_timeout;
    ConnectOptions options = roles.options(carol);
    options.members[0].address = to_alice.address();
    options.members[1].address = to_bob.address();
    std::array started{roles.start(alice), roles.start(bob),
                       roles.start(carol, std::move(options))};
    for (std::future<Mesh>& role : started) meshes.push_back(role.get());
  }

  void inject_on_both(Fault fault) {
    to_alice.inject(fault);
    to_bob.inject(fault);
  }

  Mesh& at(RoleId role) { return meshes[role.index]; }

  LoopbackRoles roles;
  std::vector<Mesh> meshes;
  Proxy to_alice{roles.address(alice)};
  Proxy to_bob{roles.address(bob)};
};

TEST_F(FaultTest, ADeadPeerIsNamedAtOnceEvenByARoleThatWaitsForAnother) {
  connect_all(20s);
  inject_on_both(Fault::cut);
  const auto fails = Fails(Failure::peer, "lost carol: the connection");
  EXPECT_LT(time_of([&] {
              EXPECT_THAT([&] { at(alice).receive(bob, 1); }, fails);
              EXPECT_THAT([&] { at(bob).receive(carol, 1); }, fails);
            }),
            5s);
}

TEST_F(FaultTest, SendingToADeadPeerRaisesNoSignal) {
  connect_all(20s);
  inject_on_both(Fault::cut);
  const auto send_for_ever = [&] {
    while (true) {
      at(alice).send(carol, pattern(100'000));
      at(alice).wait_for_room(carol);
    }
  };
  EXPECT_THAT(send_for_ever, Fails(Failure::peer, "lost carol"));
}

TEST_F(FaultTest, AFrozenPeerIsNamedInReceiveAndInABarrier) {
  connect_all(600ms);
  inject_on_both(Fault::freeze);
  const auto fails = Fails(Failure::peer, "carol has been silent for 0.6 s");
  const auto waited = time_of([&] {
    EXPECT_THAT([&] { at(alice).receive(carol, 1); }, fails);
    EXPECT_THAT([&] { at(bob).barrier(); }, fails);
  });
  EXPECT_GT(waited, 400ms);
  EXPECT_LT(waited, 3s);
}

TEST_F(FaultTest, AFrozenPeerIsNamedWhileWaitingForRoom) {
  connect_all(600ms);
  inject_on_both(Fault::freeze);
  at(alice).send(carol, pattern(30'000'000));
  EXPECT_THAT([&] { at(alice).wait_for_room(carol); },
              Fails(Failure::peer, "carol has been silent"));
}

TEST_F(FaultTest, AStopGivesUpOnAFrozenPeerAndReachesTheRest) {
  connect_all(20s);
  inject_on_both(Fault::freeze);
  at(alice).send(carol, pattern(30'000'000));
  EXPECT_LT(time_of([&] { at(alice).abort("it was interrupted"); }), 3s);
  EXPECT_THAT([&] { at(bob).receive(carol, 1); }, Fails(Failure::peer, "alice stopped"));
}

TEST_F(FaultTest, TheFirstFailureIsPassedOn) {
  connect_all(20s);
  to_bob.inject(Fault::cut);
  const Error first = error_of([&] { at(bob).receive(carol, 1); });
  at(bob).abort("it failed");
  EXPECT_THAT(first.what(), ::testing::StartsWith("lost carol"));
  EXPECT_EQ(error_of([&] { at(alice).receive(bob, 1); }).what(),
            std::string("bob ") + first.what());
}

TEST_F(FaultTest, AlteredDataIsNeverDelivered) {
  connect_all(20s);
  to_alice.inject(Fault::corrupt);
  at(carol).send(alice, pattern(1000));
  EXPECT_THAT([&] { at(alice).receive(carol, 1000); },
              Fails(Failure::peer, "lost carol: data was altered"));
}

TEST(Silence, APeerThatComputesOrDoesNotReadIsNotTakenForDeadAndNobodySpins) {
  const LoopbackRoles roles;
  ConnectOptions brief = roles.options(carol);
  brief.silence_timeout = 400ms;
  std::array started{roles.start(alice), roles.start(bob), roles.start(carol, std::move(brief))};
  std::vector<Mesh> meshes;
  meshes.reserve(started.size());
  for (std::future<Mesh>& role : started) meshes.push_back(role.get());

  const Buffer message = pattern(30'000'000);
  run_roles(meshes, [&](Mesh& mesh) {
    if (mesh.self() == carol) {
      mesh.send(alice, message);
      mesh.wait_for_room(alice);
    } else if (mesh.self() == alice) {
      std::this_thread::sleep_for(800ms);
      const std::clock_t before = std::clock();
      std::this_thread::sleep_for(600ms);
      EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 5);
      EXPECT_TRUE(same_bytes(mesh.receive(carol, message.size()), message));
    }
    mesh.barrier();
  });
}

}  // namespace
}  // namespace tercet::net
