#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

#include "crypto/key.h"
#include "crypto/sha256.h"
#include "crypto/stream.h"

namespace tercet::crypto {
namespace {

std::string hex(std::span<const std::byte> bytes) {
  std::string text;
  for (const std::byte byte : bytes) text += fmt::format("{:02x}", std::to_integer<int>(byte));
  return text;
}

Key key_of(std::uint8_t filler) {
  std::array<std::byte, Key::size> bytes{};
  bytes.fill(std::byte{filler});
  return Key(bytes);
}

std::vector<std::byte> first_bytes(Key key, std::size_t size) {
  std::vector<std::byte> bytes(size);
  Stream(std::move(key)).fill(bytes);
  return bytes;
}

// The blocks 0, 1 and 2 under the zero key, from test cases 1 and 2 of the GCM specification.
TEST(Stream, IsAesOfACounterFromZero) {
  EXPECT_EQ(hex(first_bytes(key_of(0), 48)),
            "66e94bd4ef8a2c3b884cfa59ca342b2e"
            "58e2fccefa7e3061367f1d57a4e7455a"
            "0388dace60b6a392f328c2b971b2fe78");
  EXPECT_NE(first_bytes(key_of(0), 16), first_bytes(key_of(1), 16));
}

TEST(Stream, DoesNotDependOnHowItIsDrawn) {
  Stream stream(key_of(7));
  std::vector<std::byte> drawn;
  for (const std::size_t size : {1, 0, 15, 17, 8191, 8192, 8193, 3, 100'001}) {
    drawn.resize(drawn.size() + size);
    stream.fill(std::span(drawn).last(size));
    EXPECT_EQ(stream.position(), drawn.size());
  }
  EXPECT_EQ(drawn, first_bytes(key_of(7), drawn.size()));
}

TEST(Key, IsNewEachTime) { EXPECT_NE(hex(Key::random().bytes()), hex(Key::random().bytes())); }

TEST(Key, WipesWhatItIsTakenFrom) {
  std::array<std::byte, Key::size> bytes{};
  bytes.fill(std::byte{0xab});
  const std::string secret = hex(bytes);
  Key first(bytes);
  const std::span<const std::byte> place = first.bytes();
  const Key second = std::move(first);
  EXPECT_EQ(hex(second.bytes()), secret);
  EXPECT_EQ(hex(bytes), std::string(32, '0'));
  EXPECT_EQ(hex(place), std::string(32, '0'));
}

// The first half of Python's hmac.digest(b"\x0b" * 16, b"Hi There", "sha256").
TEST(Key, DerivesByHmac) {
  EXPECT_EQ(hex(key_of(0x0b).derive("Hi There").bytes()), "492ce020fe2534a5789dc3848806c78f");
  EXPECT_NE(hex(key_of(0x0b).derive("a").bytes()), hex(key_of(0x0b).derive("b").bytes()));
}

TEST(Sha256, MatchesTheStandardsExamples) {
  EXPECT_EQ(sha256_hex(""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

}  // namespace
}  // namespace tercet::crypto
