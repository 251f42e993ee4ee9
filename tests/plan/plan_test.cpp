#include "tercet/plan.h"

#include <gmock/gmock.h>

#include "base/files.h"
#include "crypto/sha256.h"
#include "support/errors.h"
#include "tercet/operations.h"
#include "tercet/session.h"

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;

const std::string sample_path = TERCET_TEST_DATA "/formats/plan-v1.json";

Plan sample_plan() {
  PlanBuilder builder;
  builder.note("purpose", "a sample of the format");
  const Tensor x = builder.input("x", DType::int32, {Dim::batch(), 4}, "bob");
  const Tensor w = builder.input("w", DType::float32, {2, 1, 1, 1}, "alice");
  const Tensor maps = conv(reshape(x, {-1, 1, 2, 2}), w) - 0.25;
  const Tensor pooled = max_pool(relu(maps), {2, 2}) + average_pool(maps, {2, 2}) * 2;
  const Tensor rows = reshape(pooled, {Dim::batch(), 2});
  const Tensor wide = concatenate({rows, pad(slice(rows, 1, -1), {0, 1}, {0, 0})}, 1);
  const Tensor mixed =
      matmul(take(wide, Array({2}, std::vector{0, -1}), 1), transpose(reshape(w, {1, 2})));
  const Tensor summary = maximum(sum(wide, {1}), mean(wide, {1})) + max(wide, {1});
  builder.output("y", broadcast_to(mixed, {Dim::batch(), 2}), {"bob"});
  builder.output("summary", summary, {"alice", "bob"});
  builder.output("best", argmax(wide, 1), {"bob"});
  return builder.build();
}

std::string edited(const std::string& from, const std::string& to) {
  std::string text = read_file(sample_path, "plan");
  return text.replace(text.find(from), from.size(), to);
}

TEST(PlanFile, TheKeptSampleOpensAndRuns) {
  const Plan plan = Plan::load(sample_path);
  EXPECT_EQ(plan.sha256(), crypto::sha256_hex(read_file(sample_path, "plan")));
  EXPECT_EQ(plan.notes().at("purpose"), "a sample of the format");
  const NamedArrays outputs =
      Session::local().run(plan, {{"x", Array({1, 4}, std::vector{1, 2, 3, 6})},
                                  {"w", Array({2, 1, 1, 1}, std::vector{1.0F, -0.5F})}});
  // The two pooled maps are 5.75 + 5.5 and 0 - 3.5.
  EXPECT_THAT(outputs.at("y").to_vector<double>(), ElementsAre(13, 13));
  EXPECT_THAT(outputs.at("summary").to_vector<double>(), ElementsAre(15.5));
  EXPECT_THAT(outputs.at("best").to_vector<int>(), ElementsAre(0));
}

TEST(PlanFile, ReadsBackWhatItWrote) {
  const std::string text = sample_plan().to_json();
  EXPECT_EQ(Plan::from_json(text).to_json(), text);
}

TEST(PlanFile, IsCheckedLikeAnyOtherInput) {
  for (const auto& [from, to, message] : std::vector<std::array<std::string, 3>>{
           {"\"version\": 1", "\"version\": 3", "upgrade"},
           {"tercet-plan", "other", "not a Tercet plan"},
           {"\"op\":\"relu\"", "\"op\":\"exec\"", "no operator \"exec\""},
           {"\"op\":\"relu\"", "\"op\":\"input\"", "without an owner"},
           {"\"op\":\"relu\"", "\"op\":\"add\"", "does not take 1 operand"},
           {"\"of\":[0]", "\"of\":[99]", "before it is made"},
           {"\"of\":[0]", "\"of\":[0.5]", "integer"},
           {"\"groups\":[1]", "\"groups\":[0]", "0 group"},
           {"\"groups\":[1]", "\"groups\":[1],\"bias\":[1]", "no attribute \"bias\""},
           {"\"strides\":[1,1]", "\"strides\":[0,1]", "strides"},
           {"\"indices\":[0,3]", "\"indices\":[0,4]", "index 4"},
           {"\"start\":[1]", "\"start\":[2]", "leave an axis"},
           {"[2,1,1,1]", "[2,1099511627776,1,1]", "2^40"},
           {"\"batch\",4", "\"rows\",4", "not a size"},
           {"\"to\":[\"bob\"]", "\"to\":[\"bob\"],\"to\":[\"eve\"]", "given twice"},
           {"\"to\":[\"bob\"]", "\"to\":[\"bob\"],\"cc\":[\"eve\"]", "\"cc\" is unknown"},
           {"\"to\":[\"bob\"]", "\"to\":[]", "recipients"},
           {"\"name\":\"x\"", "\"name\":\"\\u001b[2J\"", "control character"},
           {"\"notes\": ", "\"notes\": " + std::string(100000, '['), "nested"}}) {
    const std::string text = edited(from, to);
    EXPECT_THAT([&] { Plan::from_json(text); }, IsRefused(message)) << to.substr(0, 40);
  }
}

TEST(PlanFile, AnyDamageIsRefusedOrHarmless) {
  const std::string text = read_file(sample_path, "plan");
  int refused = 0;
  for (std::size_t at = 0; at < text.size(); at += 3) {
    std::string damaged = text;
    damaged[at] = "9-\"]0"[at % 5];
    try {
      Plan::from_json(damaged);
    } catch (const Error& error) {
      EXPECT_EQ(error.failure(), Failure::refused) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, text.size() / 4);
}

class Recording : public ::testing::Test {
 protected:
  PlanBuilder builder;
  const Tensor x = builder.input("x", DType::float32, {Dim::batch(), 3, 4}, "bob");
};

TEST_F(Recording, KeepsTheBatchSizeOpen) {
  const Dim batch = Dim::batch();
  EXPECT_EQ(reshape(x, {-1, 6}).dims(), (Dims{Dim::batch(2), 6}));
  EXPECT_EQ(reshape(x, {batch, -1}).dims(), (Dims{batch, 12}));
  EXPECT_EQ(concatenate({x, x}).dims(), (Dims{Dim::batch(2), 3, 4}));
  EXPECT_EQ(matmul(transpose(x, {1, 2, 0}), transpose(x, {1, 0, 2})).shape(), (Shape{3, 4, 4}));
  EXPECT_THAT([&] { x.shape(); }, IsRefused("batch size"));
  EXPECT_THAT([&] { slice(x, 0, 1); }, IsRefused("fix the batch size"));
  EXPECT_THAT([&] { reshape(x, {2, 12}); }, IsRefused("differ in size"));
}

TEST_F(Recording, ChecksShapesAtOnce) {
  EXPECT_THAT([&] { matmul(x, x); }, IsRefused("matmul: the inner sizes of [batch, 3, 4]"));
  EXPECT_THAT([&] { x + transpose(x); }, IsRefused("add: the shapes"));
  EXPECT_THAT([&] { sum(x, {3}); }, IsRefused("no axis 3"));
  EXPECT_THAT([&] { sum(x, {1, -2}); }, IsRefused("must differ"));
  EXPECT_THAT([&] { max_pool(x, {5}); }, IsRefused("does not fit"));
  EXPECT_THAT([&] { astype(x, DType::int64); }, IsRefused("float32 to int64"));
  EXPECT_THAT([&] { x / 0; }, IsRefused("infinite"));
}

TEST_F(Recording, PromotesTypesAsNumPyDoes) {
  const Tensor count = builder.input("count", DType::uint8, {1}, "bob");
  EXPECT_EQ((x * 0.1).dtype(), DType::float32);
  EXPECT_EQ((x + count).dtype(), DType::float32);
  EXPECT_EQ((count * 0.5).dtype(), DType::float64);
  EXPECT_EQ((count - 300).dtype(), DType::int32);
}

TEST_F(Recording, KeepsPlansApart) {
  PlanBuilder other;
  const Tensor y = other.input("x", DType::float32, {1}, "bob");
  EXPECT_THAT([&] { x + y; }, IsRefused("different sessions or plans"));
  EXPECT_THAT([&] { builder.output("y", y, {"bob"}); }, IsRefused("another plan"));
  EXPECT_THAT([&] { builder.input("x", DType::float32, {}, "bob"); }, IsRefused("already has"));
}

TEST_F(Recording, TakesALongChain) {
  Tensor y = x;
  for (int i = 0; i < 200'000; ++i) y = relu(y);
  builder.output("y", y, {"bob"});
  EXPECT_EQ(builder.build().outputs()[0].dims, x.dims());
}

}  // namespace
}  // namespace tercet::testing
