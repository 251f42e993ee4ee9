#include <fmt/core.h>
#include <gtest/gtest.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <vector>

#include "crypto/fixed_key_hash.h"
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

/// By OpenSSL, whatever this CPU has.
std::vector<std::byte> encrypted(const EVP_CIPHER* cipher, const Key& key,
                                 std::vector<std::byte> bytes) {
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context(EVP_CIPHER_CTX_new(),
                                                                           EVP_CIPHER_CTX_free);
  const std::array<unsigned char, 16> start{};
  auto* data = reinterpret_cast<unsigned char*>(bytes.data());
  int size = static_cast<int>(bytes.size());
  EXPECT_EQ(
      EVP_EncryptInit_ex(context.get(), cipher, nullptr,
                         reinterpret_cast<const unsigned char*>(key.bytes().data()), start.data()),
      1);
  EXPECT_EQ(EVP_EncryptUpdate(context.get(), data, &size, data, size), 1);
  return bytes;
}

TEST(Stream, AgreesWithOpenSslPastACarryIntoTheThirdByte) {
  constexpr std::size_t size = 16 * 70'000 + 5;
  EXPECT_EQ(first_bytes(key_of(3).derive("a"), size),
            encrypted(EVP_aes_128_ctr(), key_of(3).derive("a"), std::vector<std::byte>(size)));
}

TEST(FixedKeyHash, IsItsFormulaForEveryLength) {
  const Key key = key_of(5).derive("a");
  for (const std::int64_t count : {0, 1, 2, 15, 16, 17, 31, 300}) {
    std::vector<Block> input(count), expected(count + 1), output(count + 1);
    Stream(key_of(9)).fill(std::as_writable_bytes(std::span(input)));
    std::ranges::transform(input, expected.begin(), [](Block s) {
      return Block{s[1], s[0] ^ s[1]};
    });
    const auto mixed = std::as_writable_bytes(std::span(expected).first(count));
    const auto cipher = encrypted(EVP_aes_128_ecb(), key, {mixed.begin(), mixed.end()});
    std::ranges::transform(mixed, cipher, mixed.begin(), std::bit_xor());
    FixedKeyHash(key.bytes())(input.data(), output.data(), count);
    EXPECT_EQ(hex(std::as_bytes(std::span(output))), hex(std::as_bytes(std::span(expected))));
  }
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
