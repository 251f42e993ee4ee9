#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include "net/connect/connect.h"
#include "support/errors.h"

namespace tercet::net {

using namespace std::chrono_literals;
using tercet::testing::Fails;
using tercet::testing::IsRefused;

constexpr RoleId alice{0};
constexpr RoleId bob{1};
constexpr RoleId carol{2};
inline const std::vector<std::string> three_names{"alice", "bob", "carol"};

/// A loopback port that refuses connections until a role listens on it.
struct ReservedPort {
  ReservedPort();

  Descriptor socket;
  Address address;
};

/// A blocking connection to a loopback port. Tries until something listens.
Descriptor dial(const Address& address);

/// Keys and loopback addresses for some roles.
class LoopbackRoles {
 public:
  explicit LoopbackRoles(const std::vector<std::string>& names = three_names);

  ConnectOptions options(RoleId role) const;
  /// Connects in a thread of its own, with the key of `role`.
  std::future<Mesh> start(RoleId role, ConnectOptions options) const;
  std::future<Mesh> start(RoleId role) const { return start(role, options(role)); }
  std::vector<Mesh> connect_all() const;

  const Address& address(RoleId role) const { return ports_[role.index].address; }

  std::vector<crypto::Identity> identities;
  std::vector<Member> members;
  std::chrono::milliseconds connect_timeout = 20s;
  std::chrono::milliseconds silence_timeout = 20s;

 private:
  std::vector<ReservedPort> ports_;
};

/// Collects the notices of a role in another thread.
class Notices {
 public:
  std::function<void(const std::string&)> sink();
  std::vector<std::string> all() const;
  /// Waits a few seconds at most for a notice that contains `text`.
  bool come_to_include(const std::string& text) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> texts_;
};

/// Runs `body` for each mesh at the same time, and rethrows what it throws.
void run_roles(std::vector<Mesh>& meshes, const std::function<void(Mesh&)>& body);

/// Bytes that depend on `seed` and on their position.
Buffer pattern(std::size_t size, std::uint64_t seed = 0);
bool same_bytes(const Buffer& left, const Buffer& right);

/// The error that `action` throws. Fails the test if there is none.
Error error_of(const std::function<void()>& action);
std::chrono::steady_clock::duration time_of(const std::function<void()>& action);

}  // namespace tercet::net
