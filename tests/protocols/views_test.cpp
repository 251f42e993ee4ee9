#include <gtest/gtest.h>

#include <cmath>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "harness.h"
#include "net/transport.h"
#include "runtime/job.h"

// A role's view is its own randomness and what it receives. Here its randomness stays the same
// while everyone else's is new in each run, and what it receives must then have one distribution
// for two different inputs. CMakeLists.txt also links this test with protocols that lack one of
// their safeguards, and expects it to fail.

namespace tercet::testing {
namespace {

using Bytes = std::vector<std::uint8_t>;
using View = std::vector<Bytes>;

constexpr int roles = 3;
constexpr int runs = 400;

/// Queues between threads, whose links have the keys that a test chooses.
class ChosenKeys final : public net::Transport {
 public:
  struct Queues {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::pair<net::Header, Buffer>> frames[roles][roles];
  };

  ChosenKeys(Queues& queues, RoleId self, std::vector<crypto::Key> keys)
      : queues_(queues), self_(self.index), keys_(std::move(keys)) {}

  void send(RoleId to, const net::Header& header, Buffer payload) override {
    const std::lock_guard lock(queues_.mutex);
    queues_.frames[self_][to.index].emplace_back(header, Buffer::copy_of(payload.span()));
    queues_.changed.notify_all();
  }
  net::Header peek(RoleId from) override {
    std::unique_lock lock(queues_.mutex);
    queues_.changed.wait(lock, [&] { return !queues_.frames[from.index][self_].empty(); });
    return queues_.frames[from.index][self_].front().first;
  }
  Buffer take(RoleId from) override {
    const std::lock_guard lock(queues_.mutex);
    Buffer payload = queues_.frames[from.index][self_].front().second;
    queues_.frames[from.index][self_].pop_front();
    return payload;
  }
  void wait_for_room(RoleId) override {}
  void stop(const Error& error) override { ADD_FAILURE() << error.what(); }
  const crypto::Key& secret(RoleId peer) const override { return keys_.at(peer.index); }

 private:
  Queues& queues_;
  int self_;
  std::vector<crypto::Key> keys_;
};

struct Watch {
  std::string protocol;
  int role;
  /// The holder whose inputs differ.
  int owner;
};

/// What the watched role receives while a product of the inputs goes through every primitive.
View view_of_one_run(const Watch& watch, const crypto::Key& kept, const Integers& input) {
  const auto roster = runtime::Roster::with_default_names(
      {.protocol = watch.protocol, .ring_bits = 8, .guard = false});
  const crypto::Key fresh = crypto::Key::random();
  const ring::RingTensor value = to_tensor(input, roster.ring());
  ChosenKeys::Queues queues;
  View view;
  std::vector<std::jthread> threads;
  threads.reserve(roles);
  for (int self = 0; self < roles; ++self) {
    threads.emplace_back([&, self] {
      std::vector<crypto::Key> keys;
      keys.reserve(roles);
      for (int peer = 0; peer < roles; ++peer) {
        keys.push_back((self == watch.role || peer == watch.role ? kept : fresh)
                           .derive(std::to_string(self + peer)));
      }
      net::Mesh mesh({self}, roster.names(),
                     std::make_unique<ChosenKeys>(queues, RoleId{self}, std::move(keys)));
      if (self == watch.role) {
        mesh.observe([&](RoleId, std::span<const std::byte> bytes) {
          const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
          view.emplace_back(first, first + bytes.size());
        });
      }
      const auto protocol = start_protocol(roster, mesh);
      const protocols::Input own{
          {watch.owner},
          self == watch.owner ? value : ring::RingTensor::blank(value.ring(), value.shape())};
      const Shares x = protocol->input(std::vector{own, own});
      const Share z = product()(*protocol, x) - x[0];
      for (const auto& [name, primitive] : every_primitive(8))
        primitive(*protocol, {z, x[0] + x[1]});
      // The width test passes for one of the inputs, and fails for the other.
      for (const auto& [name, primitive] : range_primitives(8)) primitive(*protocol, {z});
      sorting_by(3)(*protocol, {x[0], z});
    });
  }
  threads.clear();
  return view;
}

/// Pearson's two-sample test of one byte that is derived from each view. Equal distributions fail
/// it less than once in 10^11 times.
template <class Derive>
bool same_distribution(const std::vector<View>& first, const std::vector<View>& second,
                       Derive derive) {
  std::array<int, 256> a{}, b{};
  for (const View& view : first) ++a[static_cast<std::uint8_t>(derive(view))];
  for (const View& view : second) ++b[static_cast<std::uint8_t>(derive(view))];
  double statistic = 0, cells = 0;
  for (int i = 0; i < 256; ++i) {
    if (a[i] + b[i] == 0) continue;
    statistic += static_cast<double>((a[i] - b[i]) * (a[i] - b[i])) / (a[i] + b[i]);
    ++cells;
  }
  return statistic < cells + 8 * std::sqrt(2 * cells) + 30;
}

class Views : public ::testing::TestWithParam<Watch> {};

TEST_P(Views, HaveOneDistributionForTwoInputs) {
  const crypto::Key kept = crypto::Key::random();
  std::vector<View> first, second;
  for (int run = 0; run < runs; ++run) {
    first.push_back(view_of_one_run(GetParam(), kept, Integers(8, 0)));
    second.push_back(view_of_one_run(GetParam(), kept, {-1, 2, -3, 4, -5, 6, -7, 8}));
  }
  const View& sample = first[0];
  ASSERT_FALSE(sample.empty());
  for (std::size_t m = 0; m < sample.size(); ++m) {
    ASSERT_EQ(second[0].at(m).size(), sample[m].size()) << "the size depends on the input";
    for (std::size_t i = 0; i < sample[m].size(); ++i) {
      ASSERT_TRUE(same_distribution(first, second, [&](const View& v) { return v[m][i]; }))
          << "message " << m << " depends on the input";
      // With the same place of each nearby message: their sum, and for small fields the pair
      // itself.
      for (std::size_t n = m + 1; n < std::min(m + 5, sample.size()); ++n) {
        if (sample[n].size() != sample[m].size()) continue;
        for (const int weight : {1, -1, 16}) {
          ASSERT_TRUE(same_distribution(first, second,
                                        [&](const View& v) { return v[m][i] + weight * v[n][i]; }))
              << "message " << m << " with message " << n << " depends on the input";
        }
      }
    }
  }
}

/// Under each protocol that keeps secrets, the first two holders watch each other's input.
std::vector<Watch> watches() {
  // The third replicated holder receives nothing at all unless the second owns an input.
  std::vector<Watch> all{{"replicated", 0, 2}, {"replicated", 1, 2}, {"replicated", 2, 1}};
  for (const protocols::ProtocolInfo& info : protocols::all_protocols()) {
    const std::string name(info.name);
    if (info.is_private()) all.insert(all.end(), {{name, 0, 1}, {name, 1, 0}});
    if (info.provider == protocols::Provider::helps) all.push_back({name, info.fewest_holders, 0});
  }
  return all;
}

INSTANTIATE_TEST_SUITE_P(, Views, ::testing::ValuesIn(watches()), [](const auto& test) {
  const Watch& watch = test.param;
  return watch.protocol + "_role_" + std::to_string(watch.role) + "_owner_" +
         std::to_string(watch.owner);
});

}  // namespace
}  // namespace tercet::testing
