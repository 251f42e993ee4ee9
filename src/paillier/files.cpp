// Keys and encrypted arrays as bytes.
//
// A key is text: the line `-----BEGIN TERCET PAILLIER PUBLIC KEY-----` or its like with `PRIVATE`,
// the line `version 1`, the modulus or the two primes in hexadecimal, and the matching `END` line.
//
// An encrypted array has the line `tercet paillier array 1`, and then a line with: the SHA-256 of
// the modulus's upper-case hexadecimal; the layout (0 flat, 1 rows, 2 columns); `slot_bits`;
// `frac_bits`; 1 if it holds integers, else 0; the bound on its encoded values in hexadecimal; its
// rank; and its sizes. The ciphertexts follow, big-endian and each as wide as the modulus squared,
// and last the SHA-256 of all that, in hexadecimal. A plaintext is the sum of value i times
// 2^(i·slot_bits), modulo the modulus.

#include "base/files.h"

#include <fmt/format.h>

#include <iterator>
#include <sstream>

#include "base/require.h"
#include "base/shapes.h"
#include "crypto/sha256.h"
#include "paillier/contents.h"

namespace tercet::paillier {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view array_magic = "tercet paillier array ";
constexpr std::size_t longest_heading = 4096;
constexpr int most_axes = 64;

// The first line of a private key is what keeps `write_file` from ever replacing it.
std::string key_text(std::string_view kind, const std::vector<std::string>& numbers) {
  return fmt::format(
      "-----BEGIN TERCET PAILLIER {0} KEY-----\nversion 1\n{1}\n"
      "-----END TERCET PAILLIER {0} KEY-----\n",
      kind, fmt::join(numbers, "\n"));
}

/// `make` takes the `count` numbers in the file.
template <class Make>
auto read_key(const fs::path& path, std::string_view kind, std::size_t count, const Make& make) {
  const auto words_in = [](const std::string& text) {
    std::istringstream stream(text);
    return std::vector<std::string>(std::istream_iterator<std::string>(stream), {});
  };
  constexpr std::size_t version_at = 6;
  const std::vector<std::string> words = words_in(
      kind == "PUBLIC" ? read_file(path, "Paillier key") : read_private_file(path, "Paillier key"));
  try {
    require(words.size() > version_at + count && words[2] == "PAILLIER" && words[3] == kind,
            "it is no {} Paillier key of Tercet's", kind == "PUBLIC" ? "public" : "private");
    require(words[version_at] == "1", "it has a newer format; install a newer Tercet");
    const auto first = words.begin() + version_at + 1;
    const std::vector<std::string> numbers(first, first + static_cast<std::ptrdiff_t>(count));
    require(words == words_in(key_text(kind, numbers)), "it is damaged or cut short");
    return make(numbers);
  } catch (const Error& error) {
    refuse("cannot use {}: {}", path.string(), error.what());
  }
}

std::size_t ciphertext_size(const PublicKey& key) { return divide_up(key.bits(), 4); }

std::string fingerprint(const PublicKey& key) { return crypto::sha256_hex(key.modulus()); }

}  // namespace

PublicKey PublicKey::load(const fs::path& path) {
  return read_key(path, "PUBLIC", 1, [](const auto& numbers) { return PublicKey(numbers[0]); });
}

void PublicKey::save(const fs::path& path) const {
  write_file(path, key_text("PUBLIC", {modulus()}));
}

PrivateKey PrivateKey::load(const fs::path& path) {
  return read_key(path, "PRIVATE", 2,
                  [](const auto& numbers) { return PrivateKey(numbers[0], numbers[1]); });
}

void PrivateKey::save(const fs::path& path) const {
  write_file(path, key_text("PRIVATE", {numbers_->p.prime.to_hex(), numbers_->q.prime.to_hex()}),
             Secrecy::owner_only, IfPresent::refuse);
}

std::string EncryptedArray::to_bytes() const {
  const Contents& x = contents_->for_others();
  std::string bytes =
      fmt::format("{}1\n{} {} {} {} {:d} {} {} {}\n", array_magic, fingerprint(x.key),
                  static_cast<int>(x.layout), x.slot_bits, x.frac_bits, x.is_whole,
                  x.bound.to_hex(), x.shape.size(), fmt::join(x.shape, " "));
  for (const Integer& ciphertext : x.ciphertexts)
    bytes += ciphertext.to_bytes(ciphertext_size(x.key));
  return bytes + crypto::sha256_hex(bytes);
}

EncryptedArray EncryptedArray::from_bytes(std::string_view bytes, const PublicKey& key) {
  const auto expect = [](bool condition) {
    require(condition, "the encrypted array is damaged or cut short; have it sent again");
  };
  require(bytes.starts_with(array_magic), "the bytes are no encrypted array of Tercet's");
  require(bytes.substr(array_magic.size()).starts_with("1\n"),
          "the encrypted array has a newer format; install a newer Tercet");
  const std::size_t start = array_magic.size() + 2, checksum_size = 64;
  expect(bytes.size() >= start + checksum_size);
  std::string_view rest = bytes.substr(0, bytes.size() - checksum_size);
  expect(bytes.ends_with(crypto::sha256_hex(rest)));
  rest.remove_prefix(start);

  const std::size_t end = rest.find('\n');
  expect(end < longest_heading);
  std::istringstream heading{std::string(rest.substr(0, end))};
  rest.remove_prefix(end + 1);
  Contents x{key, {}, Layout::flat, 0, 0, false, 0};
  std::string made_for, bound;
  int layout = 0, rank = 0;
  heading >> made_for >> layout >> x.slot_bits >> x.frac_bits >> x.is_whole >> bound >> rank;
  expect(heading && layout >= 0 && layout <= static_cast<int>(Layout::columns) && rank >= 0 &&
         rank <= most_axes && (!x.is_whole || x.frac_bits == 0));
  x.shape.resize(rank);
  for (std::int64_t& size : x.shape) expect(heading >> size && size >= 0 && size <= most_elements);
  require(made_for == fingerprint(key), "the array was encrypted for another key");
  x.layout = static_cast<Layout>(layout);
  x.bound = Integer::from_hex(bound, "an encrypted array's bound");
  x.require_room("from_bytes");

  const std::size_t size = ciphertext_size(key);
  expect(rest.size() % size == 0 &&
         std::cmp_equal(rest.size() / size, x.groups() * x.ciphertexts_of_a_group()));
  for (; !rest.empty(); rest.remove_prefix(size))
    Access::of(key).require_ciphertext(
        x.ciphertexts.emplace_back(Integer::from_bytes(rest.substr(0, size))));
  return Access::wrap(std::move(x));
}

}  // namespace tercet::paillier
