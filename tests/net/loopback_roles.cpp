#include "net/loopback_roles.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/require.h"

namespace tercet::net {
namespace {

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

Descriptor new_socket() { return Descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

bool comes_true(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

}  // namespace

ReservedPort::ReservedPort() : socket(new_socket()) {
  const int on = 1;
  sockaddr_in bound = loopback(0);
  socklen_t size = sizeof bound;
  auto* name = reinterpret_cast<sockaddr*>(&bound);
  ensure(bind(socket.number(), name, size) == 0 && getsockname(socket.number(), name, &size) == 0 &&
             setsockopt(socket.number(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0,
         "no port is free");
  address = {"127.0.0.1", ntohs(bound.sin_port)};
}

Descriptor dial(const Address& address) {
  const sockaddr_in target = loopback(address.port);
  Descriptor socket;
  ensure(comes_true([&] {
           socket = new_socket();
           return ::connect(socket.number(), reinterpret_cast<const sockaddr*>(&target),
                            sizeof target) == 0;
         }),
         "nothing listens");
  return socket;
}

LoopbackRoles::LoopbackRoles(const std::vector<std::string>& names) : ports_(names.size()) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    identities.push_back(crypto::Identity::generate());
    members.push_back({names[i], identities[i].public_key(), ports_[i].address});
  }
}

ConnectOptions LoopbackRoles::options(RoleId role) const {
  return {.self = role,
          .members = members,
          .connect_timeout = connect_timeout,
          .silence_timeout = silence_timeout};
}

std::future<Mesh> LoopbackRoles::start(RoleId role, ConnectOptions options) const {
  return std::async(std::launch::async, connect, std::cref(identities[role.index]),
                    std::move(options));
}

std::vector<Mesh> LoopbackRoles::connect_all() const {
  std::vector<std::future<Mesh>> started;
  for (RoleId role; role.index < std::ssize(members); ++role.index) started.push_back(start(role));
  std::vector<Mesh> meshes;
  meshes.reserve(started.size());
  for (std::future<Mesh>& role : started) meshes.push_back(role.get());
  return meshes;
}

std::function<void(const std::string&)> Notices::sink() {
  return [this](const std::string& text) {
    const std::lock_guard lock(mutex_);
    texts_.push_back(text);
  };
}

std::vector<std::string> Notices::all() const {
  const std::lock_guard lock(mutex_);
  return texts_;
}

bool Notices::come_to_include(const std::string& text) const {
  return comes_true(
      [&] { return ::testing::Value(all(), ::testing::Contains(::testing::HasSubstr(text))); });
}

void run_roles(std::vector<Mesh>& meshes, const std::function<void(Mesh&)>& body) {
  std::vector<std::future<void>> roles;
  roles.reserve(meshes.size());
  for (Mesh& mesh : meshes) roles.push_back(std::async(std::launch::async, body, std::ref(mesh)));
  for (std::future<void>& role : roles) role.get();
}

Buffer pattern(std::size_t size, std::uint64_t seed) {
  Buffer bytes(size);
  for (std::size_t at = 0; at < size; at += sizeof seed) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    std::memcpy(bytes.data() + at, &seed, std::min(sizeof seed, size - at));
  }
  return bytes;
}

bool same_bytes(const Buffer& left, const Buffer& right) {
  return left.size() == right.size() && std::memcmp(left.data(), right.data(), left.size()) == 0;
}

Error error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {Failure::other, ""};
}

std::chrono::steady_clock::duration time_of(const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::steady_clock::now() - start;
}

}  // namespace tercet::net
