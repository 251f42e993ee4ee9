#include "net/http_server.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "net/loopback_roles.h"

namespace tercet::net {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class HttpServerTest : public ::testing::Test {
 protected:
  static HttpResponse echo(std::string_view method, std::string_view path) {
    return {404, "text/plain", fmt::format("{} {}", method, path)};
  }

  static void send_to(const Descriptor& socket, std::string_view text) {
    send(socket.number(), text.data(), text.size(), MSG_NOSIGNAL);
  }

  static bool is_readable(const Descriptor& socket, std::chrono::milliseconds within) {
    pollfd input{socket.number(), POLLIN, 0};
    return poll(&input, 1, static_cast<int>(within.count())) == 1;
  }

  /// All that comes before the server closes, which it must do before its timeout would.
  static std::string response_on(const Descriptor& socket) {
    std::string response;
    std::array<char, 4096> block{};
    while (is_readable(socket, 4s)) {
      const ssize_t size = recv(socket.number(), block.data(), block.size(), 0);
      if (size <= 0) return response;
      response.append(block.data(), size);
    }
    return "still open";
  }

  std::string response_to(std::string_view request) const {
    const Descriptor socket = dial(port.address);
    send_to(socket, request);
    return response_on(socket);
  }

  ReservedPort port;
  std::jthread server{
      [listener = Listener::bind(port.address)](const std::stop_token& stop) mutable {
        serve_http(std::move(listener), echo, stop);
      }};
};

TEST_F(HttpServerTest, AnswersOneRequestAndLeavesOutTheQuery) {
  EXPECT_THAT(response_to("GET /a?b=c HTTP/1.1\r\nHost: test\r\n\r\nGET /d HTTP/1.1\r\n\r\n"),
              AllOf(StartsWith("HTTP/1.1 404 Not Found\r\n"), HasSubstr("Content-Length: 6\r\n"),
                    HasSubstr("Content-Type: text/plain\r\n"), HasSubstr("Connection: close\r\n"),
                    EndsWith("\r\n\r\nGET /a")));
  EXPECT_THAT(response_to("POST / HTTP/1.0\r\nContent-Length: 9\r\n\r\n"), EndsWith("POST /"));
}

TEST_F(HttpServerTest, ClosesOnAMalformedOrLongHeader) {
  EXPECT_EQ(response_to("\x16\x03\x01\r\n\r\n"), "");
  const auto with_fields = [&](int count) {
    const Descriptor socket = dial(port.address);
    send_to(socket, "GET / HTTP/1.1\r\n");
    for (int i = 0; i < count; ++i) send_to(socket, "A: " + std::string(95, 'b') + "\r\n");
    send_to(socket, "\r\n");
    return response_on(socket);
  };
  EXPECT_THAT(with_fields(81), EndsWith("GET /"));
  EXPECT_EQ(with_fields(82), "");
}

TEST_F(HttpServerTest, ClosesTheOldestOfTooManyConnections) {
  std::vector<Descriptor> silent(32);
  for (Descriptor& socket : silent) socket = dial(port.address);
  EXPECT_THAT(response_to("GET / HTTP/1.1\r\n\r\n"), EndsWith("GET /"));
  EXPECT_EQ(response_on(silent[0]), "");
  EXPECT_FALSE(is_readable(silent[1], 0ms));
}

TEST_F(HttpServerTest, ClosesOnASlowRequestThoughItKeepsComing) {
  const auto waited = time_of([&] {
    const Descriptor socket = dial(port.address);
    for (int i = 0; i < 40 && !is_readable(socket, 250ms); ++i) send_to(socket, "G");
    EXPECT_EQ(response_on(socket), "");
  });
  EXPECT_GE(waited, 5s);
  EXPECT_LT(waited, 9s);
}

}  // namespace
}  // namespace tercet::net
