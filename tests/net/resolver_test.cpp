// The network as it is while a machine boots. No name is looked up and no address bound for real.

#include <gmock/gmock.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <atomic>
#include <cerrno>

#include "net/connect/listener.h"
#include "net/connect/pending_link.h"
#include "support/errors.h"

namespace {

std::atomic<int> resolver_error = 0;
std::atomic<int> bind_error = 0;

}  // namespace

// These take the place of the C library's, whose parameters have reserved names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char*, const char*, const addrinfo*, addrinfo** result) {
  static sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  static addrinfo found{.ai_family = AF_INET,
                        .ai_socktype = SOCK_STREAM,
                        .ai_addrlen = sizeof loopback,
                        .ai_addr = reinterpret_cast<sockaddr*>(&loopback)};
  if (resolver_error == 0) *result = &found;
  return resolver_error;
}

extern "C" void freeaddrinfo(addrinfo*) noexcept {}

extern "C" int bind(int, const sockaddr*, socklen_t) noexcept {
  errno = bind_error;
  return -1;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace tercet::net {
namespace {

using tercet::testing::Fails;

const Address address{"alice.invalid", 7001};

TEST(Resolver, ThatFailsIsAFailureOfTheNetwork) {
  const crypto::Identity identity = crypto::Identity::generate();
  const TlsContext tls(identity, "bob");
  const Member worker{"alice", identity.public_key(), address};
  for (const int error : {EAI_AGAIN, EAI_FAIL, EAI_NONAME}) {
    resolver_error = error;
    EXPECT_THAT([] { Listener::bind(address); }, Fails(Failure::peer, "cannot look up the name"));
    EXPECT_THAT([&] { PendingLink::dial(tls, worker, Clock::now() + std::chrono::seconds(20)); },
                Fails(Failure::peer, "cannot look up the name"));
  }
}

TEST(Listener, TakesAnAddressThatIsNotAssignedForAFailureOfTheNetwork) {
  resolver_error = 0;
  for (const auto& [error, failure] : {std::pair(EADDRNOTAVAIL, Failure::peer),
                                       {EADDRINUSE, Failure::refused},
                                       {EACCES, Failure::refused}}) {
    bind_error = error;
    EXPECT_THAT([] { Listener::bind(address); }, Fails(failure, "cannot listen on alice.invalid"));
  }
}

}  // namespace
}  // namespace tercet::net
