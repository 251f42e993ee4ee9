#include "crypto/identity.h"

#include <openssl/pem.h>

#include "base/files.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace tercet::crypto {
namespace {

namespace fs = std::filesystem;
using testing::IsRefused;
using testing::ScratchFolder;

std::string pem_of(EVP_PKEY* key, const EVP_CIPHER* cipher = nullptr) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> output(BIO_new(BIO_s_mem()), BIO_free);
  std::string passphrase = "a passphrase";
  PEM_write_bio_PrivateKey(output.get(), key, cipher, nullptr, 0, nullptr, passphrase.data());
  char* start = nullptr;
  const long size = BIO_get_mem_data(output.get(), &start);
  return {start, static_cast<std::size_t>(size)};
}

TEST(Identity, IsSavedPrivatelyAndNeverOverAFile) {
  const ScratchFolder folder;
  const Identity identity = Identity::generate();
  identity.save(folder / "key");
  EXPECT_EQ(fs::status(folder / "key").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT([&] { Identity::generate().save(folder / "key"); }, IsRefused("already exists"));
  EXPECT_EQ(Identity::load(folder / "key").public_key(), identity.public_key());
  EXPECT_NE(Identity::generate().public_key(), identity.public_key());
}

TEST(Identity, IsRefusedIfOthersMayReadOrWriteIt) {
  const ScratchFolder folder;
  Identity::generate().save(folder / "key");
  using enum fs::perms;
  for (const fs::perms more : {group_read, group_write, others_read, others_write}) {
    fs::permissions(folder / "key", owner_read | more);
    EXPECT_THAT([&] { Identity::load(folder / "key"); },
                IsRefused("chmod 600 " + (folder / "key").string()));
  }
  fs::permissions(folder / "key", owner_read);
  EXPECT_NO_THROW(Identity::load(folder / "key"));
}

TEST(Identity, KeysADigestAsPythonsHmacDoes) {
  const std::string pem = read_file(TERCET_TEST_DATA "/formats/sample-identity.pem", "key");
  EXPECT_EQ(Identity::from_pem(pem, "the sample").keyed_digest("text"),
            "86aea58d7fde46c110fffcfa8e95c87f0f8d495211a6354c98b4de5ca745739e");
}

TEST(Identity, SaysWhatIsWrongWithAFile) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { Identity::load(folder / "none"); }, IsRefused("cannot read the private key"));

  const Identity identity = Identity::generate();
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> other_kind(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "X25519"), EVP_PKEY_free);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a private key"},
      {identity.to_pem().substr(0, 60), "or is damaged"},
      {identity.public_key().to_string(), "holds a public key"},
      {pem_of(identity.native_handle(), EVP_aes_128_cbc()), "has a passphrase"},
      {pem_of(other_kind.get()), "not an Ed25519 key"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { Identity::from_pem(entry.first, "a.key"); }, IsRefused(entry.second));
  }
}

TEST(Identity, SignsACertificateWithItsKeyAndName) {
  const Identity identity = Identity::generate();
  const Certificate certificate = identity.certificate("alice");
  EXPECT_EQ(PublicKey::in(*certificate), identity.public_key());
  EXPECT_EQ(name_in(*certificate), "alice");
  EXPECT_EQ(X509_verify(certificate.get(), identity.native_handle()), 1);
}

TEST(PublicKey, IsOneLineThatReadsBack) {
  const PublicKey key = Identity::generate().public_key();
  EXPECT_THAT(key.to_string(), ::testing::MatchesRegex("ed25519:[A-Za-z0-9+/]{43}="));
  EXPECT_EQ(PublicKey::parse(key.to_string()), key);
}

TEST(PublicKey, RefusesAnythingElse) {
  const Identity identity = Identity::generate();
  const std::string line = identity.public_key().to_string();
  const std::vector<std::pair<std::string, std::string>> cases{
      {line.substr(8), "starts with \"ed25519:\""},
      {line.substr(0, 51), "not 43"},
      {line.substr(0, 50) + "!=", "not valid base64"},
      {identity.to_pem(), "this is a private key"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { PublicKey::parse(entry.first); }, IsRefused(entry.second));
  }
}

}  // namespace
}  // namespace tercet::crypto
