#include "committee/handshake.h"

#include <gmock/gmock.h>

#include <future>
#include <utility>

#include "support/errors.h"

namespace tercet::committee {
namespace {

using ::testing::AllOf;
using testing::IsRefused;
using ::testing::Not;

struct Stand {
  std::vector<Term> terms;
  Sizes sizes = {};
};

/// Each role closes its links as soon as it has its verdict.
std::vector<std::shared_future<Sizes>> shake(const std::vector<Stand>& stands) {
  std::vector<net::Mesh> meshes = net::connect_in_memory({"alice", "bob", "provider"});
  std::vector<std::shared_future<Sizes>> verdicts;
  for (std::size_t i = 0; i < stands.size(); ++i) {
    const auto role = [](net::Mesh mesh, const Stand& stand) {
      return shake_hands(mesh, stand.terms, stand.sizes);
    };
    verdicts.push_back(std::async(std::launch::async, role, std::move(meshes[i]), stands[i]));
  }
  return verdicts;
}

const std::vector<Term> usual = {{"version", "1"}, {"ring", "64 bits"}};

TEST(Handshake, TellsEveryRoleTheOwnersSizes) {
  for (const auto& verdict : shake({{usual, {{"length", 3}}}, {usual, {{"batch", 17}}}, {usual}}))
    EXPECT_EQ(verdict.get(), (Sizes{{"batch", 17}, {"length", 3}}));
  for (const auto& verdict : shake({{usual}, {usual}, {usual}})) EXPECT_EQ(verdict.get(), Sizes());
}

TEST(Handshake, RefusesTwoNumbersForOneSize) {
  for (const std::string name : {"batch", "length"}) {
    for (const auto& verdict : shake({{usual, {{name, 4}}}, {usual, {{name, 8}}}, {usual}}))
      EXPECT_THAT([&] { verdict.get(); }, IsRefused(name + " size: alice has 4; bob has 8\n"));
  }
}

TEST(Handshake, GivesEveryRoleTheDifferenceWhoeverLeavesFirst) {
  for (int attempt = 0; attempt < 200; ++attempt) {
    for (const auto& verdict : shake({{usual}, {{usual[0], {"ring", "32 bits"}}}, {usual}})) {
      ASSERT_THAT([&] { verdict.get(); },
                  IsRefused("ring: alice and provider have 64 bits; bob has 32 bits"));
    }
  }
}

TEST(Handshake, TakesAnEmptyTermForOneThatIsNotStated) {
  const Stand off = {{usual[0], usual[1], {"guard", ""}}};
  const Stand on = {{usual[0], usual[1], {"guard", "range checks"}}};
  for (const auto& verdict : shake({off, {usual}, off})) EXPECT_NO_THROW(verdict.get());
  for (const auto& verdict : shake({off, on, off})) {
    EXPECT_THAT([&] { verdict.get(); },
                IsRefused("guard: alice and provider have none; bob has range checks"));
  }
}

TEST(Handshake, ComparesNothingElseAcrossVersions) {
  for (const auto& verdict : shake({{usual}, {usual}, {{{"version", "2"}, {"modulus", "7"}}}})) {
    EXPECT_THAT(
        [&] { verdict.get(); },
        AllOf(IsRefused("version: alice and bob have 1; provider has 2"), Not(IsRefused("ring"))));
  }
}

TEST(Handshake, CoversRolesButNotAddressesOrTimeouts) {
  const SessionFile file = SessionFile::load(TERCET_TEST_DATA "/formats/session-v1.toml");
  SessionFile moved = file;
  moved.members[0].address = net::Address{"gateway.example.org", 443};
  moved.timeouts = {};
  SessionFile rekeyed = file;
  rekeyed.members[2].key = crypto::Identity::generate().public_key();
  const Stand stand = {terms_of(file, "00")};

  for (const auto& verdict : shake({stand, {terms_of(moved, "00")}, stand})) {
    EXPECT_NO_THROW(verdict.get());
  }
  for (const auto& verdict : shake({stand, {terms_of(rekeyed, "00")}, stand})) {
    EXPECT_THAT([&] { verdict.get(); }, IsRefused("bob has the holder insurer with key " +
                                                  rekeyed.members[2].key.to_string()));
  }
}

}  // namespace
}  // namespace tercet::committee
