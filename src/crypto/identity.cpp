#include "crypto/identity.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <algorithm>

#include "base/files.h"
#include "base/require.h"
#include "crypto/key.h"

namespace tercet::crypto {
namespace {

constexpr std::string_view prefix = "ed25519:";
constexpr std::size_t base64_size = 44;
constexpr std::size_t longest_file = 1 << 20;
constexpr std::size_t longest_pem = 16384;
constexpr std::size_t longest_name = 64;  // X.509's limit

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

const unsigned char* as_chars(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

struct SecretText {
  ~SecretText() { OPENSSL_cleanse(text.data(), text.size()); }

  std::string text;
};

int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

}  // namespace

PublicKey PublicKey::parse(std::string_view text) {
  require(text.find("PRIVATE KEY") == std::string_view::npos,
          "this is a private key, which must stay with its owner; give the public key, the line "
          "that starts with \"{}\"",
          prefix);
  require(text.starts_with(prefix),
          "a public key starts with \"{}\"; copy the line that `tercet keygen` printed", prefix);
  const std::string_view digits = text.substr(prefix.size());
  require(digits.size() == base64_size,
          "a public key has {} characters after \"{}\", not {}; copy the whole line again",
          base64_size, prefix, digits.size());

  PublicKey key;
  std::array<unsigned char, base64_size / 4 * 3> decoded{};
  EVP_DecodeBlock(decoded.data(), as_chars(digits), base64_size);
  std::copy_n(decoded.begin(), key.bytes_.size(), key.bytes_.begin());
  require(key.to_string() == text, "the public key is not valid base64; copy the line again");
  return key;
}

std::optional<PublicKey> PublicKey::in(const X509& certificate) {
  return of(X509_get0_pubkey(&certificate));
}

std::optional<PublicKey> PublicKey::of(const EVP_PKEY* key) {
  PublicKey result;
  std::size_t size = result.bytes_.size();
  if (key == nullptr || EVP_PKEY_get_id(key) != EVP_PKEY_ED25519 ||
      EVP_PKEY_get_raw_public_key(key, result.bytes_.data(), &size) != 1) {
    return std::nullopt;
  }
  return result;
}

std::string PublicKey::to_string() const {
  std::array<unsigned char, base64_size + 1> digits{};
  EVP_EncodeBlock(digits.data(), bytes_.data(), static_cast<int>(bytes_.size()));
  return std::string(prefix) + reinterpret_cast<const char*>(digits.data());
}

Identity::Identity(EVP_PKEY* key) : key_(key, EVP_PKEY_free) {}

Identity Identity::generate() {
  std::array<unsigned char, 32> seed{};
  os_random(std::as_writable_bytes(std::span(seed)));
  Identity identity(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, seed.data(), seed.size()));
  OPENSSL_cleanse(seed.data(), seed.size());
  ensure(identity.key_ != nullptr, "OpenSSL cannot make an Ed25519 key");
  return identity;
}

Identity Identity::load(const std::filesystem::path& path) {
  const SecretText file{read_private_file(path, "private key", longest_file)};
  return from_pem(file.text, path.string());
}

Identity Identity::from_pem(std::string_view text, std::string_view source) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  require(!text.starts_with(prefix) && !has("BEGIN PUBLIC KEY"),
          "{} holds a public key; give the private key file that `tercet keygen` wrote", source);
  require(!has("ENCRYPTED"),
          "the private key in {} has a passphrase, which Tercet cannot ask for; remove it with "
          "`openssl pkey`, or make a key with `tercet keygen`",
          source);

  const Bio input(
      BIO_new_mem_buf(text.data(), static_cast<int>(std::min(text.size(), longest_pem))), BIO_free);
  Identity identity(input ? PEM_read_bio_PrivateKey(input.get(), nullptr, no_passphrase, nullptr)
                          : nullptr);
  ERR_clear_error();
  require(identity.key_ != nullptr,
          "{} is not a private key in PEM form, or is damaged; `tercet keygen` makes one", source);
  require(PublicKey::of(identity.key_.get()).has_value(),
          "the private key in {} is not an Ed25519 key; `tercet keygen` makes one", source);
  return identity;
}

void Identity::save(const std::filesystem::path& path) const {
  const SecretText pem{to_pem()};
  write_file(path, pem.text, Secrecy::owner_only, IfPresent::refuse);
}

std::string Identity::keyed_digest(std::string_view text) const {
  std::array<unsigned char, 32> secret{}, digest{};
  std::size_t size = secret.size();
  const bool is_done = EVP_PKEY_get_raw_private_key(key_.get(), secret.data(), &size) == 1 &&
                       HMAC(EVP_sha256(), secret.data(), static_cast<int>(size), as_chars(text),
                            text.size(), digest.data(), nullptr) != nullptr;
  OPENSSL_cleanse(secret.data(), secret.size());
  ensure(is_done, "OpenSSL cannot compute an HMAC");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string Identity::to_pem() const {
  const Bio output(BIO_new(BIO_s_secmem()), BIO_free);
  ensure(output && PEM_write_bio_PrivateKey(output.get(), key_.get(), nullptr, nullptr, 0, nullptr,
                                            nullptr) == 1,
         "OpenSSL cannot write a private key");
  char* start = nullptr;
  const long size = BIO_get_mem_data(output.get(), &start);
  return {start, static_cast<std::size_t>(size)};
}

PublicKey Identity::public_key() const { return PublicKey::of(key_.get()).value(); }

Certificate Identity::certificate(std::string_view name) const {
  Certificate result(X509_new(), X509_free);
  ensure(result != nullptr, "OpenSSL cannot make a certificate");
  X509* certificate = result.get();
  X509_NAME* subject = X509_get_subject_name(certificate);
  const int name_size = static_cast<int>(std::min(name.size(), longest_name));
  ensure(X509_set_version(certificate, X509_VERSION_3) == 1 &&
             ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
             ASN1_TIME_set_string(X509_getm_notBefore(certificate), "700101000000Z") == 1 &&
             ASN1_TIME_set_string(X509_getm_notAfter(certificate), "99991231235959Z") == 1 &&
             X509_NAME_add_entry_by_NID(subject, NID_commonName, V_ASN1_T61STRING, as_chars(name),
                                        name_size, -1, 0) == 1 &&
             X509_set_issuer_name(certificate, subject) == 1 &&
             X509_set_pubkey(certificate, key_.get()) == 1 &&
             X509_sign(certificate, key_.get(), nullptr) > 0,
         "OpenSSL cannot sign a certificate");
  return result;
}

std::string name_in(const X509& certificate) {
  std::array<char, longest_name + 1> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(&certificate), NID_commonName, name.data(),
                            static_cast<int>(name.size()));
  return name.data();
}

}  // namespace tercet::crypto
