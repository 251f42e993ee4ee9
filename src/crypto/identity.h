#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_pkey_st;
struct x509_st;

namespace tercet::crypto {

/// An Ed25519 public key: what the session file pins for a role.
class PublicKey {
 public:
  /// Reads what `to_string` writes, and refuses anything else without quoting it.
  static PublicKey parse(std::string_view text);
  /// Nothing if the certificate's key is not Ed25519.
  static std::optional<PublicKey> in(const x509_st& certificate);

  /// "ed25519:" and 44 characters of base64.
  std::string to_string() const;

  friend bool operator==(const PublicKey&, const PublicKey&) = default;

 private:
  friend class Identity;
  PublicKey() = default;
  static std::optional<PublicKey> of(const evp_pkey_st* key);

  std::array<unsigned char, 32> bytes_{};
};

using Certificate = std::unique_ptr<x509_st, void (*)(x509_st*)>;

/// A role's Ed25519 private key.
class Identity {
 public:
  static Identity generate();
  /// Reads a PEM file as `save` or `openssl genpkey -algorithm ed25519` writes it. Refuses one
  /// that other users may read or write.
  static Identity load(const std::filesystem::path& path);
  /// `source` says in an error where the text came from.
  static Identity from_pem(std::string_view text, std::string_view source);

  /// Writes a file that only its owner can read, and never over an existing one.
  void save(const std::filesystem::path& path) const;
  /// The secret itself, for handing a throw-away key to a child process.
  std::string to_pem() const;

  PublicKey public_key() const;

  /// HMAC-SHA256 of `text` under the private key, in hexadecimal. Only its holder can compute it.
  std::string keyed_digest(std::string_view text) const;

  /// A self-signed certificate for `name`. It only carries the key through TLS: peers compare the
  /// key with their pin, and check neither dates nor issuer.
  Certificate certificate(std::string_view name) const;
  /// For OpenSSL to sign with.
  evp_pkey_st* native_handle() const { return key_.get(); }

 private:
  explicit Identity(evp_pkey_st* key);

  std::unique_ptr<evp_pkey_st, void (*)(evp_pkey_st*)> key_;
};

/// The name that a certificate claims. Anyone can claim any name.
std::string name_in(const x509_st& certificate);

}  // namespace tercet::crypto
