#include "net/connect/connect.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <filesystem>
#include <set>
#include <thread>

#include "net/loopback_roles.h"
#include "net/proxy.h"

namespace tercet::net {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

void expect_linked(std::vector<Mesh> meshes) {
  run_roles(meshes, [](Mesh& mesh) {
    const int self = mesh.self().index;
    const int previous = (self + mesh.size() - 1) % mesh.size();
    mesh.send(RoleId{(self + 1) % mesh.size()}, pattern(100, self));
    EXPECT_TRUE(same_bytes(mesh.receive(RoleId{previous}, 100), pattern(100, previous)));
    mesh.barrier();
  });
}

template <class... Started>
void expect_linked(std::future<Mesh> first, Started... rest) {
  std::vector<Mesh> meshes;
  meshes.push_back(first.get());
  (meshes.push_back(rest.get()), ...);
  expect_linked(std::move(meshes));
}

/// Takes the role's result once, so that a matcher may call it again.
auto outcome_of(std::future<Mesh> role) {
  return [error = error_of([&] { role.get(); })] { throw error; };
}

TEST(Connect, RolesStartInAnyOrder) {
  std::array order{alice, bob, carol};
  do {
    const LoopbackRoles roles;
    std::array<std::future<Mesh>, 3> started;
    for (const RoleId role : order) {
      started.at(role.index) = roles.start(role);
      std::this_thread::sleep_for(15ms);
    }
    expect_linked(std::move(started[0]), std::move(started[1]), std::move(started[2]));
  } while (std::ranges::next_permutation(order).found);
}

TEST(Connect, LinksElevenRoles) {
  expect_linked(
      LoopbackRoles({"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"}).connect_all());
}

TEST(Connect, AnyOneRoleMayOnlyDialOut) {
  for (const RoleId role : {alice, bob, carol}) {
    LoopbackRoles roles;
    roles.members[role.index].address.reset();
    expect_linked(roles.connect_all());
  }
}

TEST(Connect, ListensElsewhereThanItIsDialled) {
  LoopbackRoles roles({"alice", "bob"});
  const Proxy proxy(roles.address(alice));
  roles.members[0].address = proxy.address();
  ConnectOptions options = roles.options(alice);
  options.listen = roles.address(alice);
  expect_linked(roles.start(alice, std::move(options)), roles.start(bob));
}

TEST(Connect, TakesABoundDescriptorAndDialsAName) {
  LoopbackRoles roles({"alice", "bob"});
  const Listener bound = Listener::bind({"127.0.0.1", 0});
  roles.members[0].address = {"localhost", bound.address().port};
  ConnectOptions options = roles.options(alice);
  options.listener = Listener::adopt(dup(bound.descriptor()));
  expect_linked(roles.start(alice, std::move(options)), roles.start(bob));
}

TEST(Connect, DescriptorsCloseOnExecAndSocketsDoNotDelay) {
  const auto open_descriptors = [] {
    std::set<int> numbers;
    for (int number = 0; number < 256; ++number) {
      if (fcntl(number, F_GETFD) >= 0) numbers.insert(number);
    }
    return numbers;
  };
  const LoopbackRoles roles;
  const std::set<int> before = open_descriptors();
  std::vector<Mesh> meshes = roles.connect_all();
  int sockets = 0;
  for (const int number : open_descriptors()) {
    if (before.contains(number)) continue;
    EXPECT_EQ(fcntl(number, F_GETFD), FD_CLOEXEC);
    int on = 0;
    socklen_t size = sizeof on;
    if (getsockopt(number, IPPROTO_TCP, TCP_NODELAY, &on, &size) == 0 && on != 0) ++sockets;
  }
  EXPECT_EQ(sockets, 6);
  meshes.clear();
  EXPECT_EQ(open_descriptors(), before);
}

TEST(Connect, RefusesWhatCanNeverWork) {
  const LoopbackRoles roles;
  const auto with = [&](const std::function<void(ConnectOptions&)>& change) {
    ConnectOptions options = roles.options(alice);
    change(options);
    return outcome_of(roles.start(alice, std::move(options)));
  };
  EXPECT_THAT(with([](auto& o) { o.members[0].address = o.members[2].address = std::nullopt; }),
              IsRefused("neither alice nor carol has an address"));
  EXPECT_THAT(with([](auto& o) { o.members[2].key = o.members[1].key; }),
              IsRefused("bob and carol have the same key"));
  EXPECT_THAT(with([](auto& o) { o.members[2].name = "bob"; }),
              IsRefused("two roles are named bob"));
  EXPECT_THAT(with([](auto& o) { o.self = bob; }), IsRefused("not that of bob"));
  const Listener taken = Listener::bind(roles.address(alice));
  EXPECT_THAT(with([](auto&) {}), IsRefused("address already in use; check that no other process"));
  EXPECT_THAT([] { Listener::adopt(-1); }, IsRefused("not a listening socket"));
}

TEST(Connect, NamesAnAbsentRoleThatItDials) {
  LoopbackRoles roles({"alice", "bob"});
  roles.connect_timeout = 300ms;
  EXPECT_THAT(
      outcome_of(roles.start(bob)),
      Fails(Failure::peer, "alice could not be reached at " + roles.address(alice).to_string() +
                               " within 0.3 s (connection refused)"));
  const Listener silent = Listener::bind(roles.address(alice));
  EXPECT_THAT(outcome_of(roles.start(bob)), Fails(Failure::peer, "did not finish the handshake"));
}

TEST(Connect, TheFirstDeadlineTellsTheLinkedRolesWhoIsAbsent) {
  const LoopbackRoles roles;
  ConnectOptions brief = roles.options(alice);
  brief.connect_timeout = 500ms;
  std::array started{roles.start(alice, std::move(brief)), roles.start(bob)};
  for (std::future<Mesh>& role : started) {
    EXPECT_THAT(outcome_of(std::move(role)),
                Fails(Failure::peer, "carol did not connect within 0.5 s"));
  }
}

TEST(Connect, AWrongKeyAtAnAddressStopsTheDiallerAndThoseItReaches) {
  const LoopbackRoles roles;
  LoopbackRoles other;
  other.members[1].address = roles.address(bob);
  other.connect_timeout = 1s;
  std::future<Mesh> impostor = other.start(bob);
  std::array started{roles.start(alice), roles.start(carol)};
  for (std::future<Mesh>& role : started) {
    EXPECT_THAT(outcome_of(std::move(role)),
                IsRefused("the address of bob: it is " + other.members[1].key.to_string()));
  }
  EXPECT_THAT(outcome_of(std::move(impostor)), Fails(Failure::peer, "rejected the key of bob"));
}

TEST(Connect, ARejectedDiallerStopsAndTheDeadlineSaysWhoItClaimedToBe) {
  LoopbackRoles roles({"alice", "bob"});
  LoopbackRoles other({"alice", "bob"});
  other.members[0] = roles.members[0];
  roles.connect_timeout = 700ms;
  std::future<Mesh> waiting = roles.start(alice);
  EXPECT_THAT(outcome_of(other.start(bob)), IsRefused("alice rejected the key of bob"));
  EXPECT_THAT(error_of([&] { waiting.get(); }).what(),
              AllOf(HasSubstr("bob did not connect"), HasSubstr("claimed to be bob"),
                    HasSubstr(other.members[1].key.to_string()), HasSubstr("differs")));
}

TEST(Connect, AWrongKeyAtEitherEndStopsTheDialledRoleToo) {
  for (const RoleId changed : {alice, bob}) {
    const LoopbackRoles roles({"alice", "bob"});
    LoopbackRoles other({"alice", "bob"});
    const RoleId same{1 - changed.index};
    other.members[same.index] = roles.members[same.index];
    other.members[changed.index].address = roles.address(changed);
    std::array started{roles.start(same), other.start(changed)};
    const std::string& name = roles.members[changed.index].name;
    EXPECT_THAT(outcome_of(std::move(started[0])), IsRefused("the address of " + name + ": it is"));
    EXPECT_THAT(outcome_of(std::move(started[1])), IsRefused("rejected the key of " + name));
  }
}

TEST(Connect, AnUnknownKeysClaimStopsNobody) {
  const LoopbackRoles roles;
  LoopbackRoles unknown({"alice", "bob"});
  unknown.members[0] = roles.members[0];
  unknown.members[1].address.reset();
  const auto claim_to_be_bob = [&] {
    EXPECT_THAT(outcome_of(unknown.start(bob)), IsRefused("alice rejected the key of bob"));
  };
  std::future<Mesh> first = roles.start(alice);
  {
    LoopbackRoles unrelated({"database", "its client"});
    unrelated.members[0].address = roles.address(bob);
    unrelated.connect_timeout = 500ms;
    std::future<Mesh> server = unrelated.start(RoleId{0});
    dial(roles.address(bob));
    claim_to_be_bob();
    EXPECT_THAT(outcome_of(std::move(server)), Fails(Failure::peer, "did not connect"));
  }
  Notices notices;
  ConnectOptions watched = roles.options(bob);
  watched.on_notice = notices.sink();
  std::future<Mesh> second = roles.start(bob, std::move(watched));
  claim_to_be_bob();
  EXPECT_TRUE(notices.come_to_include("dropped a connection"));  // alice's probe
  expect_linked(std::move(first), std::move(second), roles.start(carol));
}

TEST(Connect, SessionFilesThatDifferStopEveryone) {
  const std::vector<std::pair<std::function<void(ConnectOptions&)>, std::string>> cases{
      {[](auto& o) { std::swap(o.members[0], o.members[1]); }, "the roles in a different order"},
      {[](auto& o) { o.members[2].name = "carl"; }, "has alice, bob, carl"},
      {[](auto& o) { o.members[2].address.reset(); }, "gives carol an address"}};
  for (const auto& [change, text] : cases) {
    const LoopbackRoles roles;
    ConnectOptions changed = roles.options(carol);
    change(changed);
    std::array started{roles.start(alice), roles.start(bob),
                       roles.start(carol, std::move(changed))};
    for (std::future<Mesh>& role : started) {
      const Error error = error_of([&] { role.get(); });
      EXPECT_EQ(error.failure(), Failure::refused);
      EXPECT_THAT(error.what(), AllOf(HasSubstr("the session files of"), HasSubstr(text)));
    }
  }
}

TEST(Connect, TwoDiallersInOneRoleStopEveryone) {
  LoopbackRoles roles;
  roles.members[1].address.reset();
  std::array started{roles.start(alice), roles.start(bob), roles.start(bob)};
  for (std::future<Mesh>& role : started) {
    EXPECT_THAT(outcome_of(std::move(role)), IsRefused("two processes are running as bob"));
  }
}

TEST(Connect, TwoListenersInOneRoleStopEveryoneThoughNobodyMeetsBoth) {
  const LoopbackRoles roles;
  const ReservedPort elsewhere;
  ConnectOptions duplicate = roles.options(alice);
  ConnectOptions misled = roles.options(carol);
  duplicate.members[0].address = misled.members[0].address = elsewhere.address;
  std::array started{roles.start(alice), roles.start(alice, std::move(duplicate)), roles.start(bob),
                     roles.start(carol, std::move(misled))};
  for (std::future<Mesh>& role : started) {
    EXPECT_THAT(outcome_of(std::move(role)), IsRefused("two processes are running as alice"));
  }
}

}  // namespace
}  // namespace tercet::net
