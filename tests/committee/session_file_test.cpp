#include "committee/session_file.h"

#include <gmock/gmock.h>

#include <string>

#include "base/files.h"
#include "committee/session_draft.h"
#include "support/errors.h"

namespace tercet::committee {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::IsRefused;
using ::testing::Not;

const std::string sample_path = TERCET_TEST_DATA "/formats/session-v1.toml";
const std::string sample_key_path = TERCET_TEST_DATA "/formats/sample-identity.pem";

std::string key_of(int role) {
  return SessionFile::load(sample_path).members[role].key.to_string();
}

/// A call that parses the sample with the first `from` replaced by `to`.
auto edited(const std::string& from, const std::string& to) {
  std::string text = read_file(sample_path, "sample");
  text.replace(text.find(from), from.size(), to);
  return [text] { return SessionFile::parse(text, "s.toml"); };
}

auto IsRefusedAt(int line, const std::string& text) {
  return AllOf(IsRefused("s.toml:" + std::to_string(line) + ": "), IsRefused(text));
}

TEST(SessionFile, ReadsTheKeptSampleOfVersionOne) {
  const SessionFile file = SessionFile::load(sample_path);
  EXPECT_THAT(file.roster.names(), ElementsAre("clinic", "lab-2", "insurer", "dealer"));
  const Settings& settings = file.roster.settings();
  EXPECT_EQ(settings.protocol, "beaver");
  EXPECT_EQ(settings.holders, 3);
  EXPECT_EQ(settings.ring_bits, 48);
  EXPECT_EQ(settings.frac_bits, 12);
  EXPECT_EQ(settings.rounding, Rounding::exact);
  EXPECT_EQ(file.timeouts.connect, 600s);
  EXPECT_EQ(file.timeouts.silence, 7500ms);
  EXPECT_EQ(file.members[0].address, (net::Address{"clinic.example.org", 7001}));
  EXPECT_EQ(file.listen[0], (net::Address{"0.0.0.0", 17001}));
  EXPECT_EQ(file.members[1].address, std::nullopt);
  EXPECT_EQ(file.members[2].address, (net::Address{"2001:db8::7", 7001}));
  EXPECT_EQ(file.role("dealer"), RoleId{3});
  EXPECT_THAT([&] { file.role("eve"); }, IsRefused("clinic, lab-2, insurer, dealer"));
}

TEST(SessionFile, PinsTheKeptSampleOfAKeyFile) {
  const std::string pem = read_file(sample_key_path, "key");
  EXPECT_EQ(crypto::Identity::from_pem(pem, "the sample").public_key().to_string(), key_of(0));
}

TEST(SessionFile, HasDefaultsForSettingsAndTimeouts) {
  const std::string sample = read_file(sample_path, "sample");
  const SessionFile file =
      SessionFile::parse("version = 1\n" + sample.substr(sample.find("[[role]]")), "s.toml");
  EXPECT_EQ(file.roster.settings().ring_bits, 64);
  EXPECT_EQ(file.roster.settings().frac_bits, 16);
  EXPECT_EQ(file.roster.settings().rounding, Rounding::stochastic);
  EXPECT_EQ(file.timeouts.connect, 120s);
  EXPECT_EQ(file.timeouts.silence, 30s);
}

TEST(SessionFile, ReadsBackWhatADraftWrites) {
  const SessionFile file = SessionFile::load(sample_path);
  std::vector<RoleDraft> drafts;
  for (std::size_t i = 0; i < file.members.size(); ++i) {
    const net::Member& member = file.members[i];
    drafts.push_back({member.key, member.address, file.listen[i], !member.address});
  }
  const std::string text = session_text(file.roster, drafts, file.timeouts);
  const SessionFile again = SessionFile::parse(text, "s.toml");
  EXPECT_EQ(session_text(again.roster, drafts, again.timeouts), text);
  EXPECT_EQ(again.listen, file.listen);
  for (std::size_t i = 0; i < file.members.size(); ++i) {
    EXPECT_EQ(again.members[i].key, file.members[i].key);
    EXPECT_EQ(again.members[i].address, file.members[i].address);
  }
}

TEST(SessionFile, HasTheGuardUnlessItSaysOtherwise) {
  const auto with = [](const std::string& line) { return edited("rounding", line + "\nrounding"); };
  EXPECT_TRUE(with("")().roster.settings().guard);
  EXPECT_FALSE(with("guard = false")().roster.settings().guard);
  EXPECT_TRUE(with("guard = true")().roster.settings().guard);
  EXPECT_THAT(with("guard = 1"), IsRefusedAt(9, "true or false"));
}

TEST(SessionFile, ConsentsToRerunsOnlyByTheAutomaticRange) {
  const auto with = [](const std::string& line) { return edited("ring_bits = 48", line)().roster; };
  EXPECT_TRUE(with("range = 'automatic'").widens());
  for (const char* line :
       {"", "range = 'wide'", "range = 'network'", "range = 'automatic'\nring_bits = 64"})
    EXPECT_FALSE(with(line).widens()) << line;
  EXPECT_EQ(with("").settings().ring_bits, 64);
  EXPECT_EQ(with("range = 'Wide'").settings().ring_bits, 128);
  EXPECT_THAT(edited("ring_bits = 48", "range = 'narrow'"), IsRefusedAt(7, "the range must be"));
}

TEST(SessionFile, RefusesANewerVersionBeforeItsUnknownKeys) {
  EXPECT_THAT(edited("version = 1", "version = 2\npolicy = 1"), IsRefusedAt(3, "a newer Tercet"));
  EXPECT_THAT(edited("version = 1", "version = 0"), IsRefusedAt(3, "start at 1"));
  EXPECT_THAT(edited("version = 1", ""), IsRefused("not a session file"));
}

TEST(SessionFile, RefusesUnknownKeys) {
  EXPECT_THAT(edited("[timeouts]", "[timeout]"), IsRefusedAt(11, "no key \"timeout\""));
  EXPECT_THAT(edited("ring_bits", "ring"),
              IsRefusedAt(7, "its keys are protocol, range, ring_bits"));
  EXPECT_THAT(edited("silence_seconds", "silence"), IsRefusedAt(13, "no key \"silence\""));
  EXPECT_THAT(edited("listen", "bind"), IsRefusedAt(20, "no key \"bind\""));
}

TEST(SessionFile, RefusesBadValues) {
  EXPECT_THAT(edited("= 48", "= "), IsRefusedAt(7, "not valid TOML"));
  EXPECT_THAT(edited("= 48", "= \"48\""), IsRefusedAt(7, "whole number"));
  EXPECT_THAT(edited("= 48", "= 4294967344"), IsRefusedAt(7, "whole number"));
  EXPECT_THAT(edited("= 48", "= 7"), IsRefusedAt(5, "ring"));
  EXPECT_THAT(edited("\"beaver\"", "\"otter\""), IsRefusedAt(6, "beaver"));
  EXPECT_THAT(edited("\"exact\"", "\"up\""), IsRefusedAt(9, "\"stochastic\" or \"exact\""));
  EXPECT_THAT(edited("= 600", "= 0"), IsRefusedAt(12, "a timeout must be"));
  EXPECT_THAT(edited("= 600", "= nan"), IsRefusedAt(12, "a timeout must be"));
  EXPECT_THAT(edited("org:7001", "org"), IsRefusedAt(19, "no port"));
  EXPECT_THAT(edited(key_of(1), "ed25519:short"), IsRefusedAt(25, "44 characters"));
}

TEST(SessionFile, RefusesPlaceholders) {
  EXPECT_THAT(edited(key_of(1), std::string(key_placeholder)),
              IsRefusedAt(25, "the key of lab-2 is still the placeholder"));
  EXPECT_THAT(edited("192.0.2.9:7002", std::string(address_placeholder)),
              IsRefusedAt(37, "still the placeholder"));
}

TEST(SessionFile, RefusesRolesThatCannotBeToldApart) {
  EXPECT_THAT(edited("\"insurer\"", "\"clinic\""), IsRefusedAt(28, "two roles are called clinic"));
  EXPECT_THAT(edited(key_of(3), key_of(1)), IsRefusedAt(36, "lab-2 and dealer have the same key"));
}

TEST(SessionFile, RefusesUnsafeNames) {
  for (const std::string name : {"", "2nd", "a b", "../x", "a=b", "a,b", "\\u001b[2J", "zo\u00eb",
                                 "abcdefghijklmnopqrstuvwxyzabcdefg"}) {
    EXPECT_THAT(edited("lab-2", name),
                AllOf(IsRefusedAt(23, "cannot name a role"), Not(IsRefused("\033"))));
  }
}

TEST(SessionFile, RefusesRolesThatDoNotSuitTheProtocol) {
  EXPECT_THAT(edited("\"provider\"", "\"holder\""), IsRefusedAt(35, "needs a provider"));
  EXPECT_THAT(edited("\"holder\"", "\"provider\""), IsRefusedAt(24, "follows the provider"));
  EXPECT_THAT(edited("\"holder\"", "\"client\""), IsRefusedAt(17, "\"holder\" or \"provider\""));
  EXPECT_THAT(edited("\"beaver\"", "\"plain\""), IsRefusedAt(35, "plain has no provider"));
  EXPECT_THAT(edited("kind = \"holder\"", ""), IsRefusedAt(15, "lacks `kind`"));
  EXPECT_THAT([] { SessionFile::parse("version = 1", "s.toml"); }, IsRefused("[[role]]"));
}

TEST(SessionFile, RefusesRolesThatCannotBeLinked) {
  EXPECT_THAT(edited("address = \"192.0.2.9:7002\"", ""), IsRefusedAt(34, "lab-2"));
  EXPECT_THAT(edited("address = \"clinic.example.org:7001\"", ""), IsRefusedAt(20, "no `address`"));
}

TEST(SessionFile, NeverQuotesAPrivateKey) {
  EXPECT_THAT([] { SessionFile::load(sample_key_path); },
              AllOf(IsRefused("holds a private key"), Not(IsRefused("MC4C"))));
}

}  // namespace
}  // namespace tercet::committee
