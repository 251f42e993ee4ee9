// The kept plan looks each token up in a table, and chooses the column whose mean over the text is
// lowest. tests/python/test_generation.py has real decoders.

#include <gmock/gmock.h>

#include "client/client.h"
#include "support/errors.h"
#include "tercet/tercet.h"

namespace tercet::testing {
namespace {

using Tokens = std::vector<std::int64_t>;

class Generation : public ::testing::Test {
 protected:
  void serve(const std::string& text) {
    const std::vector<float> table{10, 0, 0, 0, 0, 11, 0, 0, 0, 0, 12, 0, 0, 0, 0, 13};
    session.serve("rarest", Plan::from_json(text),
                  {{"owner.weight0", session.share(Array({4, 4}, table))}});
  }

  std::string with(const std::string& before, const std::string& after) const {
    std::string text = sample;
    return text.replace(text.find(before), before.size(), after);
  }

  const std::string sample = Plan::load(TERCET_TEST_DATA "/formats/generation-v1.json").to_json();
  Session session = Session::local({.range = ValueRange::network});
};

TEST_F(Generation, TheKeptPlanCountsEveryTokenOfItsTextAndNoPadding) {
  serve(sample);
  Generator generator = Generator::served(session, "rarest");
  Tokens prompt(20, 3);
  prompt.insert(prompt.end(), {0, 1, 1, 0, 1, 2});
  for (const std::int64_t padded_length : {0, 32}) {
    generator.start(prompt, padded_length);
    Tokens tokens(6);
    for (std::int64_t& token : tokens) token = generator.next();
    EXPECT_EQ(tokens, (Tokens{2, 0, 2, 0, 1, 2}));
    EXPECT_THAT([&] { generator.next(); }, IsRefused("has filled the context of 32 tokens"));
  }
}

TEST_F(Generation, APlanThatLacksAStepOrIsNewerIsNotServed) {
  EXPECT_THAT([&] { serve(with("sampled token", "other")); },
              IsRefused("needs the output \"sampled token\""));
  EXPECT_THAT([&] { serve(with("tokens\":\"1", "tokens\":\"2")); }, IsRefused("upgrade Tercet"));
}

TEST_F(Generation, AClientCannotAskForTheCachesOrAnUnknownStep) {
  serve(sample);
  client::Client& client = SessionAccess::client(session);
  const Saved listed = session.saved().at(0);
  EXPECT_EQ(listed.inputs.size() + listed.outputs.size(), 2);
  const worker::Query query{"rarest",
                            {{listed.inputs[0].name, DType::int64, {32}}},
                            {{listed.outputs[0].name, DType::int64, {}}}};
  EXPECT_THAT([&] { client.ask(query); }, IsRefused("generates text"));
  for (const std::int64_t step : {-1, 3})
    EXPECT_THAT(
        [&] {
          client.ask(worker::Generate{"rarest", step, 0, true});
        },
        IsRefused("malformed"));
  EXPECT_THAT([&] { client.ask(worker::Generate{"rarest", 1, 0, false}); }, IsRefused("has ended"));
  EXPECT_THAT(
      [&] {
        client.ask(worker::Generate{"rarest", 1, 0, true});
      },
      IsRefused("brings 0 tensor"));
}

}  // namespace
}  // namespace tercet::testing
