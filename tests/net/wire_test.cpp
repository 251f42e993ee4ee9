#include "base/text.h"
#include "net/connect/hello.h"
#include "net/loopback_roles.h"
#include "net/tls/inbox.h"
#include "net/tls/outbox.h"

namespace tercet::net {
namespace {

void feed(Inbox& inbox, std::span<const std::byte> bytes, std::size_t step = SIZE_MAX) {
  while (!bytes.empty()) {
    const std::span<std::byte> space = inbox.space();
    const std::size_t size = std::min({step, space.size(), bytes.size()});
    std::ranges::copy(bytes.first(size), space.begin());
    inbox.fill(size);
    bytes = bytes.subspan(size);
  }
}

auto parsing(const std::vector<Frame>& frames) {
  return [frames] {
    Inbox inbox;
    for (const Frame& frame : frames) {
      feed(inbox, encode(frame.header));
      feed(inbox, frame.payload.span());
    }
  };
}

TEST(Header, IsLittleEndianInAFixedOrder) {
  const HeaderBytes bytes = encode({Kind::barrier, 0x0103, 0x0405, 0x0600000000000007});
  const std::array<std::uint8_t, header_size> expected{2, 0, 0, 0, 3, 1, 0, 0, 5, 4, 0, 0,
                                                       0, 0, 0, 0, 7, 0, 0, 0, 0, 0, 0, 6};
  EXPECT_TRUE(std::ranges::equal(bytes, std::as_bytes(std::span(expected))));
  EXPECT_EQ(encode(decode(bytes)), bytes);
}

TEST(Inbox, JoinsPiecesWheneverTheMessageIsAccepted) {
  for (const std::size_t size : {std::size_t{1000}, 2 * piece_size + 1000}) {
    const Buffer message = pattern(size);
    Outbox outbox;
    outbox.push({{.size = size}, message});
    std::vector<std::byte> wire;
    while (outbox.is_ready()) {
      const Frame piece = outbox.take_piece();
      std::ranges::copy(encode(piece.header), std::back_inserter(wire));
      std::ranges::copy(piece.payload.span(), std::back_inserter(wire));
    }
    EXPECT_EQ(outbox.bytes(), 0);

    for (const std::size_t wanted :
         {0UL, 1UL, piece_size, piece_size + 5, piece_size + 24, piece_size + 99, size * 2}) {
      const std::size_t cut = std::min(header_size + wanted, wire.size());
      Inbox inbox;
      feed(inbox, std::span(wire).first(cut), 777);
      inbox.accept_front();
      feed(inbox, std::span(wire).subspan(cut), 777);
      ASSERT_TRUE(inbox.front_is_complete());
      EXPECT_TRUE(same_bytes(inbox.pop_front(), message)) << size << " cut at " << cut;
    }
  }
}

TEST(Inbox, DoesNotAllocateWhatAHeaderDeclares) {
  Inbox inbox;
  feed(inbox, encode({.size = UINT64_MAX}));
  EXPECT_EQ(inbox.space().size(), piece_size);
}

TEST(Inbox, RejectsMalformedFrames) {
  const auto rejects = [](const char* text) { return Fails(Failure::peer, text); };
  const Frame start{{.size = UINT64_MAX}, pattern(piece_size)};
  EXPECT_THAT(parsing({{{.kind = Kind{0}}}}), rejects("unknown kind"));
  EXPECT_THAT(parsing({{{.kind = Kind::piece}}}), rejects("a piece of no message"));
  EXPECT_THAT(parsing({start, start}), rejects("a message inside another"));
  EXPECT_THAT(parsing({start, {{.kind = Kind::piece, .size = 1}}}), rejects("the wrong size"));
  EXPECT_THAT(parsing({{{.kind = Kind::barrier, .size = 1}}}), rejects("with a payload"));
  EXPECT_THAT(parsing({{{.kind = Kind::keep_alive, .size = 1}}}), rejects("that has none"));
  EXPECT_THAT(parsing({{{.kind = Kind::stop, .size = UINT64_MAX}}}), rejects("too long"));
  const std::vector<Frame> flood(window_size / window_cost(0) + 1);
  EXPECT_THAT(parsing(flood), rejects("more than its window allows"));
}

TEST(Outbox, TakesNoCreditForWhatItNeverSent) {
  Outbox outbox;
  outbox.push({});
  outbox.take_piece();
  EXPECT_FALSE(outbox.add_credit(window_cost(0) + 1));
  EXPECT_TRUE(outbox.add_credit(window_cost(0)));
}

TEST(Hello, IsReadWholeOrNotAtAll) {
  std::vector<std::byte> bytes = encode(Hello{7, 30s, {{"alice", "a", true}, {"bob", "b", false}}});
  EXPECT_EQ(encode(decode_hello(bytes).value()), bytes);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode_hello(std::span(bytes).first(size))) << size;
  }

  const auto size = [&] {
    return hello_size(std::span(bytes).first<preamble_size>(), "alice", "bob");
  };
  EXPECT_EQ(size(), bytes.size());
  bytes[15] = std::byte{0xff};
  EXPECT_THAT(size, IsRefused("too long"));
  bytes[0] = {};
  EXPECT_THAT(size, IsRefused("is not Tercet"));
}

TEST(Hello, NamesTheRoleWhosePinsDiffer) {
  const Hello ours{1, 1s, {{"carol", "one"}}};
  const Hello theirs{2, 2s, {{"carol", "another"}}};
  EXPECT_THAT([&] { require_same_roles(ours, theirs, "alice", "bob"); },
              IsRefused("of alice and bob pin different keys for carol"));
}

TEST(Printable, KeepsOnlyWholeHarmlessCharacters) {
  EXPECT_EQ(printable("Zoë → 数", 100), "Zoë → 数");
  EXPECT_EQ(printable("a\nb\x1b\x7f", 100), "a b  ");
  EXPECT_EQ(printable("\xc2\x9b|\xc0\xaf|\xff", 100), "  |  | ");
  EXPECT_EQ(printable("Zoë", 3), "Zo ");
}

TEST(Address, ReadsNamesAndNumbers) {
  EXPECT_EQ(Address::parse("[2001:db8::1]:65535"), (Address{"2001:db8::1", 65535}));
  for (const char* text : {"example.org:7001", "127.0.0.1:1", "[::]:80", "[fe80::1%eth0]:80"}) {
    EXPECT_EQ(Address::parse(text).to_string(), text);
  }
}

TEST(Address, SaysHowToMendABadOne) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"", "no port"},           {"example.org", "no port"},   {"[::1]", "no port"},
      {":7001", "no host"},      {"::1:7001", "in brackets"},  {"[host]:1", "not an IPv6"},
      {"a b:1", "only letters"}, {"10.0.1:1", "four numbers"}, {"tcp://a:1", "no scheme"},
      {"a:", "1 to 65535"},      {"a:0", "1 to 65535"},        {"a:65536", "1 to 65535"},
      {"a:80x", "1 to 65535"},   {"a:-1", "1 to 65535"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { Address::parse(entry.first); }, IsRefused(entry.second)) << entry.first;
  }
}

}  // namespace
}  // namespace tercet::net
