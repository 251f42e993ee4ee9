// A client tries every operation, move and save on values that it may not see.

#include "worker/policy_fixture.h"

namespace tercet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

INSTANTIATE_TEST_SUITE_P(Workers, Policy, ::testing::ValuesIn(private_protocols),
                         [](const auto& test) { return test.param; });

TEST_P(Policy, SearchGivesHandlesAndDescriptions) {
  start();
  EXPECT_THAT(session->search(), SizeIs(6));
  EXPECT_THAT(session->search({"secret"}), SizeIs(2));
  EXPECT_THAT(session->search({"blood", "weight"}), IsEmpty());
  const std::vector<Dataset> found = session->search({"blood", "AGES"});
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].worker + '/' + found[0].name + '@' + found[0].version, "alice/secret@1");
  EXPECT_EQ(found[0].description, "Ages in years");
  EXPECT_EQ(found[0].tensor.shape(), Shape{3});
  EXPECT_THAT(session->location(found[0].tensor), ElementsAre("alice"));
  expect_no_release();
}

TEST_P(Policy, NoOperationOpensWhatDerivesFromAForbiddenInput) {
  start();
  for (const bool is_shared : {false, true}) {
    const auto place = [&](const Tensor& x) { return is_shared ? session->share(x) : x; };
    const Tensor x = place(data("secret")), open = place(data("open"));
    const Tensor index = cast(x, DType::int64);
    const std::vector<Tensor> routes{x,
                                     x * 0 + 1,
                                     open + x - x,
                                     sum(x * open),
                                     less(x, open),
                                     argmax(x, 0),
                                     sort(x),
                                     where(less(x, open), open, open),
                                     slice(x, 0, 1, 2),
                                     slice(x, 0, 0, 0),
                                     slice(concatenate({open, x}), 0, 0, 3),
                                     take(x, Array::scalar(0)),
                                     take(open, index),
                                     take(constant(vector_of({0, 1})), index),
                                     reshape(transpose(x), {3, 1})};
    for (const Tensor& route : routes) EXPECT_THAT([&] { session->get(route); }, forbidden);
  }
  expect_no_release();

  const Tensor open = session->share(data("open")), doubled = open * 2;
  session->save("both", {{"x", doubled + session->share(data("secret"))}});
  EXPECT_THAT(session->get(doubled), IsNear({2, 4, 6}));
  EXPECT_THAT(
      cluster->releases("alice"),
      ElementsAre(AllOf(HasSubstr(R"("request":"reveal","client":"analyst","to":"analyst")"),
                        HasSubstr(R"("values":["float64 [3]"],"sources":["alice/open@1"])"))));
  Session other = cluster->connect("mallory");
  EXPECT_THAT([&] { other.get(other.search({"open"})[0].tensor); },
              IsRefused("mallory may not see"));
}

TEST_P(Policy, MovingAndResharingKeepTheLabel) {
  start();
  const Tensor x = data("secret"), shared = session->share(x);
  const auto not_for_bob = IsRefused("bob may not see a value that derives from alice/secret");
  EXPECT_THAT([&] { session->move(x, "bob"); }, not_for_bob);
  EXPECT_THAT([&] { session->move(shared + 1, "bob"); }, not_for_bob);
  EXPECT_THAT([&] { session->move(session->share(data("secret", "bob")) * shared, "alice"); },
              IsRefused("alice may not see a value that derives from bob/secret"));
  EXPECT_THAT([&] { session->move(data("open"), "bob"); }, IsRefused("bob may not see"));
  expect_no_release();
  EXPECT_THAT([&] { session->get(session->share(session->move(shared, "alice"))); }, forbidden);

  const Tensor lent = session->move(data("lent"), "bob");
  EXPECT_THAT(cluster->releases("alice").back(),
              HasSubstr(R"("request":"move","client":"analyst","to":"bob")"));
  const auto still_hers =
      IsRefused("alice refused: analyst may not see a value that derives from alice/lent");
  EXPECT_THAT([&] { session->get(lent); }, still_hers);
  EXPECT_THAT([&] { session->get(session->share(lent * 2)); }, still_hers);
}

TEST_P(Policy, SavingAndServingKeepTheLabel) {
  start();
  const Tensor shared = session->share(data("secret"));
  const Plan identity = Plan::trace({{"w", DType::float64, {3}, "analyst"}},
                                    [](const NamedTensors& in) -> NamedTensors {
                                      return {{"y", in.at("w")}};
                                    },
                                    {"analyst"});
  session->save("copy", {{"x", shared}}, {"*"});
  session->serve("echo", identity, {{"w", shared}}, {"*"});
  session->refresh("copy");
  cluster->restart();
  EXPECT_THAT([&] { session->get(session->load("copy").at("x")); }, forbidden);
  EXPECT_THAT([&] { session->query("echo", {}); }, forbidden);
  EXPECT_THAT([&] { session->get(session->load("echo").at("w")); }, forbidden);
  expect_no_release();
}

TEST_P(Policy, AClientsInputsAreItsOwn) {
  start();
  Session owner = cluster->connect("owner"), mallory = cluster->connect("mallory");
  const Tensor w = owner.share(vector_of({2, 3}));
  const Plan dot =
      Plan::trace({{"x", DType::float64, {2}, "client"}, {"w", DType::float64, {2}, "owner"}},
                  [](const NamedTensors& in) -> NamedTensors {
                    return {{"y", matmul(in.at("x"), in.at("w"))}};
                  },
                  {"client"});
  owner.serve("model", dot, {{"w", w}}, {"analyst"});
  owner.save("notes", {{"w", w}}, {"analyst"});
  const NamedArrays x{{"x", vector_of({1, 10})}};

  EXPECT_THAT(mallory.saved(), IsEmpty());
  EXPECT_THAT([&] { mallory.query("model", x); }, IsRefused("mallory may not query model"));
  EXPECT_THAT([&] { mallory.load("notes"); }, IsRefused("mallory may not load notes"));
  EXPECT_THAT([&] { session->load("model"); }, IsRefused("analyst may not load model"));
  const auto owners = IsRefused("model belongs to owner");
  EXPECT_THAT([&] { session->erase("model"); }, owners);
  EXPECT_THAT([&] { session->refresh("model"); }, owners);
  EXPECT_THAT([&] { session->save("model", {}); }, owners);
  EXPECT_THAT([&] { owner.save("more", {}, {"nobody"}); }, IsRefused("no client \"nobody\""));

  // A reader can pass the shares on, but not the right to see them.
  const Tensor read = session->load("notes").at("w");
  session->save("leak", {{"w", read}}, {"mallory"});
  session->serve("leaky", dot, {{"w", read}}, {"mallory"});
  const auto not_for_mallory =
      IsRefused("mallory may not see a value that derives from an input of owner");
  EXPECT_THAT([&] { mallory.get(mallory.load("leak").at("w")); }, not_for_mallory);
  EXPECT_THAT([&] { mallory.query("leaky", x); }, not_for_mallory);
  EXPECT_THAT([&] { session->move(read, "bob"); }, IsRefused("bob may not see"));
  expect_no_release();
  EXPECT_THAT(session->get(read), IsNear({2, 3}));
  EXPECT_THAT(session->query("model", x).at("y"), IsNear({32}));
}

}  // namespace
}  // namespace tercet::testing
