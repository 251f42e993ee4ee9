#include "net/mesh.h"

#include <atomic>
#include <set>
#include <thread>

#include "net/loopback_roles.h"
#include "net/transport.h"

namespace tercet::net {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

enum class Medium { memory, tls };

class MeshTest : public ::testing::TestWithParam<Medium> {
 protected:
  static std::vector<Mesh> connect_three() {
    return GetParam() == Medium::memory ? connect_in_memory(three_names)
                                        : LoopbackRoles().connect_all();
  }

  Mesh& at(RoleId role) { return meshes[role.index]; }
  void leave(RoleId role) { const Mesh gone = std::move(at(role)); }

  std::vector<Mesh> meshes = connect_three();
};

INSTANTIATE_TEST_SUITE_P(Net, MeshTest, ::testing::Values(Medium::memory, Medium::tls),
                         [](const auto& test) {
                           return test.param == Medium::memory ? "memory" : "tls";
                         });

TEST_P(MeshTest, KnowsItsRoles) {
  EXPECT_EQ(at(bob).self(), bob);
  EXPECT_EQ(at(bob).size(), 3);
  EXPECT_EQ(at(bob).name(carol), "carol");
  EXPECT_THAT([&] { at(bob).send(bob, {}); }, Fails(Failure::other, "only to the other roles"));
}

TEST_P(MeshTest, DeliversEverySizeInOrderWhetherOrNotTheReceiverWaits) {
  const std::vector<std::size_t> sizes{0,          1,
                                       16359,      16360,
                                       16361,      piece_size - 1,
                                       piece_size, piece_size + 1,
                                       0,          3 * piece_size,
                                       5'000'001};
  run_roles(meshes, [&](Mesh& mesh) {
    if (mesh.self() == carol) std::this_thread::sleep_for(300ms);
    for (const std::size_t size : sizes) {
      if (mesh.self() == alice) {
        for (const RoleId to : {bob, carol}) mesh.send(to, pattern(size, size), size + 7);
      } else {
        EXPECT_TRUE(same_bytes(mesh.receive(alice, size, size + 7), pattern(size, size))) << size;
      }
    }
  });
}

TEST_P(MeshTest, GivesTheReceiverItsOwnCopy) {
  const Buffer sent = pattern(100);
  at(alice).send(bob, sent);
  std::ranges::fill(at(bob).receive(alice, 100).span(), std::byte{});
  EXPECT_TRUE(same_bytes(sent, pattern(100)));
}

TEST_P(MeshTest, TwoRolesEachSend100MegabytesBeforeEitherReceives) {
  const Buffer message = pattern(100'000'000);
  at(alice).send(bob, message);
  at(bob).send(alice, message);
  EXPECT_TRUE(same_bytes(at(alice).receive(bob, message.size()), message));
  EXPECT_TRUE(same_bytes(at(bob).receive(alice, message.size()), message));
}

TEST_P(MeshTest, HoldsBackARoleThatOnlySends) {
  const Buffer message = pattern(100'000);
  constexpr int count = 500;
  std::atomic<int> sent = 0;
  auto provider = std::async(std::launch::async, [&] {
    for (; sent < count; ++sent) {
      at(carol).send(alice, message, sent);
      at(carol).wait_for_room(alice);
    }
  });
  std::this_thread::sleep_for(500ms);
  EXPECT_LE(sent * message.size(), most_queued + window_size);
  for (int i = 0; i < count; ++i)
    ASSERT_TRUE(same_bytes(at(alice).receive(carol, message.size(), i), message));
  provider.get();
}

TEST_P(MeshTest, CountsBytesMessagesAndTheLongestChain) {
  for (int i = 0; i < 3; ++i) at(alice).send(bob, pattern(10));
  for (int i = 0; i < 3; ++i) at(bob).receive(alice, 10);
  at(bob).send(carol, pattern(2 * piece_size));
  at(carol).send(alice, pattern(1));
  at(carol).receive(bob, 2 * piece_size);
  at(alice).receive(carol, 1);

  const Traffic first = at(alice).take_traffic();
  EXPECT_EQ(first.bytes_sent, 3 * (header_size + 10));
  EXPECT_EQ(first.messages_sent, 3);
  EXPECT_EQ(first.rounds, 1);
  const Traffic second = at(bob).take_traffic();
  EXPECT_EQ(second.bytes_sent, header_size + 2 * piece_size);
  EXPECT_EQ(second.rounds, 2);
  EXPECT_EQ(at(carol).take_traffic().rounds, 2);
  EXPECT_EQ(at(carol).take_traffic().bytes_sent, 0);
}

TEST_P(MeshTest, AFasterPeersNextPhaseCountsInTheNextPhase) {
  at(alice).send(bob, pattern(1));
  at(bob).receive(alice, 1);
  at(bob).send(alice, pattern(1));
  EXPECT_EQ(at(bob).take_traffic().rounds, 2);
  at(bob).send(alice, pattern(2));

  at(alice).receive(bob, 1);
  EXPECT_EQ(at(alice).take_traffic().rounds, 2);
  at(alice).receive(bob, 2);
  EXPECT_EQ(at(alice).take_traffic().rounds, 1);
}

TEST_P(MeshTest, ABarrierWaitsForAllAndCostsOnlyBytes) {
  std::atomic<int> arrived = 0;
  run_roles(meshes, [&](Mesh& mesh) {
    mesh.observe([](RoleId, std::span<const std::byte>) { ADD_FAILURE() << "a signal was shown"; });
    if (mesh.self() == bob) std::this_thread::sleep_for(50ms);
    ++arrived;
    mesh.barrier();
    EXPECT_EQ(arrived, 3);
    const Traffic traffic = mesh.take_traffic();
    EXPECT_EQ(traffic.bytes_sent, 2 * header_size);
    EXPECT_EQ(traffic.messages_sent, 0);
    EXPECT_EQ(traffic.rounds, 0);
  });
}

TEST_P(MeshTest, ShowsAnObserverEachPayload) {
  std::vector<std::pair<RoleId, std::size_t>> seen;
  at(alice).observe([&](RoleId from, std::span<const std::byte> bytes) {
    seen.emplace_back(from, bytes.size());
  });
  at(bob).send(alice, pattern(5));
  at(carol).send(alice, Buffer::copy_of(std::as_bytes(std::span("hi", 2))));
  at(alice).receive(bob, 5);
  EXPECT_EQ(at(alice).receive_text(carol, 2), "hi");
  EXPECT_THAT(seen, ElementsAre(Pair(bob, 5), Pair(carol, 2)));
}

TEST_P(MeshTest, AWrongSizeStopsEveryone) {
  at(alice).send(bob, pattern(9));
  const auto fails = Fails(Failure::peer, "alice sent 9 bytes with label 0x0 where bob expected 8");
  EXPECT_THAT([&] { at(bob).receive(alice, 8); }, fails);
  EXPECT_THAT([&] { at(carol).receive(alice, 8); }, fails);
}

TEST_P(MeshTest, RejectsAWrongLabel) {
  at(alice).send(bob, pattern(8), 1);
  EXPECT_THAT([&] { at(bob).receive(alice, 8, 2); },
              Fails(Failure::peer, "8 bytes with label 0x2"));
}

TEST_P(MeshTest, RejectsALongText) {
  at(alice).send(bob, pattern(11));
  EXPECT_THAT([&] { at(bob).receive_text(alice, 10); }, Fails(Failure::peer, "at most 10 bytes"));
}

TEST_P(MeshTest, RejectsAMessageLeftOverAtABarrier) {
  at(alice).send(bob, pattern(4));
  EXPECT_THAT([&] { at(bob).barrier(); }, Fails(Failure::peer, "where bob expected a barrier"));
}

TEST_P(MeshTest, EveryKindOfWaitNamesTheRoleThatStopped) {
  at(bob).send(carol, pattern(1));
  at(carol).abort("its disk is\x1b[2J full" + std::string(10000, '!'));
  const auto fails = Fails(Failure::peer, "carol stopped: its disk is [2J full!");
  EXPECT_THAT([&] { at(alice).receive(bob, 1); }, fails);
  EXPECT_THAT([&] { at(alice).wait_for_room(bob); }, fails);
  EXPECT_THAT([&] { at(bob).barrier(); }, fails);
  EXPECT_THAT([&] { at(carol).receive(bob, 1); }, fails);
  EXPECT_EQ(std::string(error_of([&] { at(bob).barrier(); }).what()).size(), longest_reason);
}

TEST_P(MeshTest, WhatWasSentBeforeAStopStillArrives) {
  at(alice).send(bob, pattern(3));
  at(alice).abort("the plans differ", Failure::refused);
  EXPECT_TRUE(same_bytes(at(bob).receive(alice, 3), pattern(3)));
  EXPECT_THAT([&] { at(bob).receive(alice, 3); }, IsRefused("alice stopped: the plans differ"));
}

TEST_P(MeshTest, AStopPassesFullQueues) {
  const Buffer message = pattern(40'000'000);
  at(carol).send(alice, message);
  at(carol).send(bob, message);
  EXPECT_LT(time_of([&] { at(carol).abort("it was interrupted"); }), 3s);
  EXPECT_THAT([&] { at(alice).receive(bob, 1); }, Fails(Failure::peer, "carol stopped"));
}

TEST_P(MeshTest, ARoleThatLeavesEarlyIsNamedByAll) {
  leave(carol);
  EXPECT_THAT([&] { at(bob).receive(carol, 1); }, Fails(Failure::peer, "carol left"));
  at(bob).abort("it failed");
  EXPECT_THAT([&] { at(alice).receive(bob, 1); }, Fails(Failure::peer, "carol left"));
}

TEST_P(MeshTest, LeavingLosesNothingAndTroublesNobody) {
  const Buffer message = pattern(30'000'000);
  run_roles(meshes, [&](Mesh& mesh) {
    mesh.barrier();
    if (mesh.self() == bob) {
      std::this_thread::sleep_for(300ms);
      EXPECT_TRUE(same_bytes(mesh.receive(alice, message.size()), message));
      EXPECT_TRUE(same_bytes(mesh.receive(carol, 5), pattern(5)));
    } else {
      mesh.send(bob, mesh.self() == alice ? message : pattern(5));
      leave(mesh.self());
    }
  });
}

TEST_P(MeshTest, RolesThatLeaveWithUnwantedMessagesDoNotWaitForEachOther) {
  const Buffer message = pattern(30'000'000);
  at(alice).send(bob, message);
  at(bob).send(alice, message);
  EXPECT_LT(time_of([&] { run_roles(meshes, [&](Mesh& mesh) { leave(mesh.self()); }); }), 10s);
}

TEST_P(MeshTest, CommonKeysDependOnPairPurposeAndConnection) {
  const auto key = [](Mesh& mesh, RoleId peer, const char* purpose) {
    const crypto::Key common = mesh.common_key(peer, purpose);
    return std::vector(common.bytes().begin(), common.bytes().end());
  };
  const auto masks = key(at(alice), bob, "masks");
  EXPECT_EQ(masks, key(at(bob), alice, "masks"));
  std::vector<Mesh> again = connect_three();
  const std::set distinct{masks, key(at(alice), bob, "zeros"), key(at(alice), carol, "masks"),
                          key(at(bob), carol, "masks"), key(again[0], bob, "masks")};
  EXPECT_EQ(distinct.size(), 5);
  EXPECT_THAT([&] { key(at(alice), bob, "masks"); }, Fails(Failure::other, "asked for twice"));
}

TEST(MemoryMesh, RolesThatWaitForEachOtherFail) {
  std::vector<Mesh> meshes = connect_in_memory(three_names);
  run_roles(meshes, [](Mesh& mesh) {
    EXPECT_THAT([&] { mesh.receive(RoleId{(mesh.self().index + 1) % 3}, 1); },
                Fails(Failure::other, "wait for each other"));
  });
}

}  // namespace
}  // namespace tercet::net
