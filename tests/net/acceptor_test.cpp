// What a waiting role does with connections other than those of its well-behaved peers.

#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include "net/connect/hello.h"
#include "net/loopback_roles.h"
#include "net/tls/stream.h"

namespace tercet::net {
namespace {

using ::testing::HasSubstr;

/// Alice waits for Bob.
class AcceptorTest : public ::testing::Test {
 protected:
  void start_alice() {
    ConnectOptions options = roles.options(alice);
    options.on_notice = notices.sink();
    waiting = roles.start(alice, std::move(options));
  }

  void expect_bob_gets_in() {
    const auto waited = time_of([&] {
      Mesh dialler = roles.start(bob).get();
      Mesh acceptor = waiting.get();
      dialler.send(alice, pattern(10));
      EXPECT_TRUE(same_bytes(acceptor.receive(bob, 10), pattern(10)));
    });
    EXPECT_LT(waited, 5s);
  }

  std::vector<std::byte> bobs_hello() const {
    Hello hello{.nonce = 1, .silence_timeout = 20s};
    for (const Member& member : roles.members)
      hello.roles.push_back({member.name, member.key.to_string(), true});
    return encode(hello);
  }

  /// Completes TLS with Bob's key, sends `bytes`, and waits for Alice's first byte.
  std::unique_ptr<TlsStream> dial_as_bob(std::span<const std::byte> bytes) {
    auto stream = std::make_unique<TlsStream>(TlsContext(roles.identities[1], "bob"),
                                              dial(roles.address(alice)), Side::dialler,
                                              std::vector{roles.members[0].key});
    const auto wait = [&] {
      stream->socket().flush();
      pollfd input{stream->socket().descriptor(), POLLIN, 0};
      return !stream->end() && poll(&input, 1, 10000) == 1;
    };
    while (!stream->handshake() && wait()) continue;
    stream->write(bytes);
    std::byte first{};
    while (wait() && stream->read({&first, 1}) == 0) continue;
    EXPECT_EQ(first, std::byte{'t'});
    return stream;
  }

  LoopbackRoles roles{{"alice", "bob"}};
  Notices notices;
  std::future<Mesh> waiting;
};

TEST_F(AcceptorTest, GarbageAndSilenceDoNotStallTheRealRole) {
  start_alice();
  const Descriptor silent = dial(roles.address(alice));
  std::vector<Descriptor> noisy;
  for (const std::string text :
       {"GET / HTTP/1.1\r\n\r\n", "\x16\x03\x01\x3f\xff", "\xff\xff\xff\xff\xff\xff"}) {
    noisy.push_back(dial(roles.address(alice)));
    send(noisy.back().number(), text.data(), text.size(), MSG_NOSIGNAL);
  }
  EXPECT_TRUE(notices.come_to_include("dropped a connection from 127.0.0.1: TLS failed"));
  expect_bob_gets_in();
}

TEST_F(AcceptorTest, ManyConnectionsNeitherStallTheRealRoleNorFloodTheLog) {
  start_alice();
  std::vector<Descriptor> sockets(300);
  for (Descriptor& socket : sockets) socket = dial(roles.address(alice));
  EXPECT_TRUE(notices.come_to_include("too many connections"));
  expect_bob_gets_in();
  EXPECT_EQ(notices.all().size(), 1);
}

TEST_F(AcceptorTest, AWrongCertificateIsReportedAndTheRealRoleStillGetsIn) {
  start_alice();
  for (const std::string name : {"bob", "eve\x1b[2J"}) {
    LoopbackRoles other({"alice", name});
    other.members[0] = roles.members[0];
    EXPECT_THAT(error_of([&] { other.start(bob).get(); }).what(),
                HasSubstr("alice rejected the key"));
  }
  EXPECT_TRUE(notices.come_to_include("claimed to be bob, but its key"));
  EXPECT_TRUE(notices.come_to_include("claimed to be \"eve [2J\""));
  expect_bob_gets_in();
}

TEST_F(AcceptorTest, OnlyTls13WithACertificateIsLetIn) {
  start_alice();
  for (const int version : {TLS1_2_VERSION, TLS1_3_VERSION}) {
    const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_method()),
                                                                    SSL_CTX_free);
    SSL_CTX_set_max_proto_version(context.get(), version);
    const std::unique_ptr<SSL, decltype(&SSL_free)> client(SSL_new(context.get()), SSL_free);
    const Descriptor socket = dial(roles.address(alice));
    SSL_set_fd(client.get(), socket.number());
    ASSERT_EQ(SSL_connect(client.get()) == 1, version == TLS1_3_VERSION);
    if (version != TLS1_3_VERSION) continue;
    EXPECT_STREQ(SSL_get_cipher_name(client.get()), "TLS_AES_128_GCM_SHA256");
    char byte = 0;
    EXPECT_LE(SSL_read(client.get(), &byte, 1), 0);
  }
  EXPECT_TRUE(notices.come_to_include("unsupported protocol"));
  EXPECT_TRUE(notices.come_to_include("did not return a certificate"));
  expect_bob_gets_in();
}

TEST_F(AcceptorTest, ARestartedRoleIsLetIn) {
  start_alice();
  dial_as_bob(bobs_hello());
  EXPECT_TRUE(notices.come_to_include("lost the link to bob"));
  expect_bob_gets_in();
}

TEST_F(AcceptorTest, ARestartedRoleIsLetInOnceItsOldLinkHasFallenSilent) {
  roles.silence_timeout = 900ms;
  start_alice();
  const std::unique_ptr<TlsStream> old_link = dial_as_bob(bobs_hello());
  expect_bob_gets_in();
}

TEST_F(AcceptorTest, AnotherWireVersionIsRefused) {
  start_alice();
  std::vector<std::byte> hello = bobs_hello();
  hello[8] = std::byte{99};
  dial_as_bob(hello);
  const Error error = error_of([&] { waiting.get(); });
  EXPECT_EQ(error.failure(), Failure::refused);
  EXPECT_THAT(error.what(), HasSubstr("bob speaks wire version 99 and alice version 1"));
}

}  // namespace
}  // namespace tercet::net
