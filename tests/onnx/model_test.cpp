#include <gtest/gtest.h>

#include "model_writer.h"
#include "onnx/import/loading.h"
#include "onnx/import/model_access.h"
#include "support/errors.h"

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pointwise;

constexpr Dim batch = Dim::batch();

std::vector<float> weight(const Model& model, int index) {
  return model.weights("alice").at("alice.weight" + std::to_string(index)).to_vector<float>();
}

TEST(Model, RunsInASessionAtAnyBatchSize) {
  ModelWriter file;
  file.input("x", "n 2").input("w", "2 1").initializer("w", floats({2, 1}, {2, -1}));
  const Model loaded = file.node("MatMul", "x w", "y").output("y").load();
  ASSERT_EQ(loaded.inputs().size(), 1);  // an initializer that is listed as an input is not one
  EXPECT_EQ(loaded.outputs()[0].dims, (Dims{batch, 1}));

  Session session = Session::local();
  const Model model = loaded.share(session);
  const Tensor one = session.share(floats({1, 2}, {3, 1}));
  const Tensor two = session.share(Array({2, 2}, std::vector{1, 1, 0, 4}));
  EXPECT_THAT(session.reveal(model(one)).to_vector<float>(), ElementsAre(5));
  EXPECT_THAT(session.reveal(model(two)).to_vector<float>(), ElementsAre(1, -4));
  EXPECT_THAT([&] { loaded(one); }, IsRefused("not shared yet"));
  EXPECT_THAT([&] { model({one, two}); }, IsRefused("takes 1 inputs"));
  EXPECT_THAT(
      [&] {
        model(session.share(filled({1, 3}, 0)));
      },
      IsRefused("\"x\" takes the shape [batch, 2]"));
}

TEST(Model, AWeightOutOfRangeIsNamedAsInTheFile) {
  ModelWriter file;
  file.input("x", "1").initializer("vast", filled({1}, 1e30F)).node("Add", "x vast", "y");
  Session session = Session::local();
  const Model model = file.output("y").load();
  EXPECT_THAT([&] { model.share(session); }, IsRefused("\"vast\""));
  EXPECT_EQ(onnx::weight_sources(model, "alice").at("alice.weight0"), "\"vast\"");
}

TEST(Model, AnOutputHasItsDeclaredType) {
  ModelWriter file;
  file.input("x", "1").node("Relu", "x", "y").output("y", DType::float64);
  EXPECT_EQ(evaluate(file.load(), {filled({1}, 1)}).dtype(), DType::float64);
}

TEST(Model, KeepsTheNodeThatEachResultCameFrom) {
  ModelWriter file;
  file.input("x", "1 1 1").initializer("w", filled({1, 1, 1}, 3)).initializer("b", filled({1}, 1));
  file.node("Neg", "w", "folded").node("Conv", "x folded", "a", {}, field(3, "stem"));
  file.node("BatchNormalization", "a b b b b", "normal").node("Sigmoid", "normal", "gate");
  const Model model = file.node("Mul", "normal gate", "y").output("y").load();
  std::vector<std::string> origins;
  for (const onnx::Origin& origin : ModelAccess::recording(model).origins) {
    origins.push_back(origin.name + " " + origin.type);
  }
  EXPECT_THAT(origins, ElementsAre("stem Conv+BatchNormalization", "gate Sigmoid", "y SiLU"));
  EXPECT_EQ(ModelAccess::recording(model).inputs.size(), 3);
}

TEST(Folding, TheOwnerRearrangesAndScalesWeights) {
  ModelWriter file;
  file.input("x", "n 2").initializer("flat", floats({4}, {1, 2, 3, 4}));
  file.initializer("shape", integers({2, -1})).initializer("c", floats({2}, {2, 4}));
  file.node("Identity", "flat", "same").node("Reshape", "same shape", "w");
  file.node("Gemm", "x w c", "y", {{"transB", 1}, {"alpha", 2.0F}, {"beta", 0.5F}}).output("y");
  const Model model = file.load();
  EXPECT_THAT(weight(model, 0), ElementsAre(2, 6, 4, 8));
  EXPECT_THAT(weight(model, 1), ElementsAre(1, 2));
  for (const char* instruction : {"transpose", "reshape", "multiply"}) {
    EXPECT_THAT(compile(model).to_json(), Not(HasSubstr(instruction)));
  }
}

TEST(Folding, AWeightThatIsUsedTwiceIsSharedOnce) {
  ModelWriter file;
  file.input("x", "2").initializer("w", filled({2}, 3)).initializer("unused", filled({2}, 1));
  file.node("Identity", "w", "v").node("Mul", "x w", "a").node("Add", "a v", "y").output("y");
  EXPECT_EQ(file.load().weights("alice").size(), 1);
}

TEST(Folding, BatchNormalizationJoinsALayerThatFeedsNothingElse) {
  for (const bool also_an_output : {false, true}) {
    ModelWriter file;
    file.input("x", "1 1 1")
        .initializer("w", filled({1, 1, 1}, 3))
        .initializer("b", filled({1}, 1));
    file.initializer("four", filled({1}, 4)).node("Conv", "x w b", "a");
    file.node("BatchNormalization", "a four b four four", "y", {{"epsilon", 0.0F}}).output("y");
    if (also_an_output) file.output("a");
    const Model model = file.load();
    EXPECT_EQ(model.weights("alice").size(), also_an_output ? 4 : 2);
    EXPECT_THAT(weight(model, 0), ElementsAre(also_an_output ? 3 : 6));
    EXPECT_THAT(evaluate(model, {filled({1, 1, 1}, 2)}).to_vector<float>(),
                Pointwise(FloatNear(1e-4F), {7.0F}));
  }
}

TEST(Dimensions, ShapeArithmeticKeepsTheBatchOpen) {
  ModelWriter file;
  file.input("x", "n 4 3").initializer("zero", integers({0})).initializer("two", integers({2}));
  file.initializer("rest", integers({-1})).node("Shape", "x", "shape");
  file.node("Gather", "shape zero", "rows").node("Mul", "rows two", "more");
  file.node("Concat", "more rest", "wanted", {{"axis", 0}}).node("Reshape", "x wanted", "y");
  EXPECT_EQ(file.output("y").load().outputs()[0].dims, (Dims{Dim::batch(2), 6}));
}

TEST(Dimensions, AllButTheBatchNeedASize) {
  ModelWriter file;
  file.input("x", "n 3 width _").node("Relu", "x", "y").output("y");
  EXPECT_THAT(onnx::declared_inputs(file.save())[0].dimension_names,
              ElementsAre("n", "", "width", "x.3"));
  EXPECT_THAT(file.refusal(), HasSubstr("\"n\", \"width\", \"x.3\" are symbolic"));
  EXPECT_THAT(file.refusal({.dimensions = {{"wide", 2}}}), HasSubstr("no symbolic dimension"));
  const Model model = file.load({.dimensions = {{"width", 5}, {"x.3", 7}}});
  EXPECT_EQ(model.inputs()[0].dims, (Dims{batch, 3, 5, 7}));
  EXPECT_EQ(onnx::load_for_plan(file.save(), compile(model), "alice").inputs()[0].dims,
            model.inputs()[0].dims);
}

TEST(Dimensions, InputsSettleThem) {
  ModelWriter file;
  file.input("a", "n width").input("b", "n 1").node("Add", "a b", "y").output("y");
  const auto load = [&](const std::map<std::string, Shape>& shapes) {
    return onnx::load_for_shapes(file.save(), {}, shapes).outputs()[0].dims;
  };
  EXPECT_EQ(load({{"a", {4, 5}}, {"b", {4, 1}}}), (Dims{batch, 5}));
  EXPECT_THAT(([&] { load({{"a", {4, 5}}, {"b", {3, 1}}}); }), IsRefused("n is 4 elsewhere"));
  EXPECT_THAT(([&] { load({{"a", {4}}, {"b", {4, 1}}}); }), IsRefused("takes [n, width]"));
  EXPECT_THAT(([&] { load({{"a", {4, 5}}}); }), IsRefused("\"b\" is not given"));
  EXPECT_THAT(([&] { load({{"c", {1}}}); }), IsRefused("no input \"c\""));
}

TEST(Dimensions, UnnamedFirstAxesAreTheBatchUnlessTheyDiffer) {
  ModelWriter file;
  file.input("a", "_ 2").input("b", "_ 2").node("Add", "a b", "y").output("y");
  EXPECT_EQ(file.load().inputs()[1].dims, (Dims{batch, 2}));
  EXPECT_EQ(onnx::load_for_shapes(file.save(), {}, {{"a", {3, 2}}, {"b", {1, 2}}}).inputs()[1].dims,
            (Dims{1, 2}));
}

TEST(Dimensions, TheBatchIsFixedWhereTheResultDependsOnIt) {
  ModelWriter file;
  file.input("x", "n 2").node("Squeeze", "x", "y").output("y");
  EXPECT_THAT(file.refusal(), HasSubstr("needs a fixed batch size"));
  EXPECT_EQ(onnx::load_for_shapes(file.save(), {}, {{"x", {1, 2}}}).outputs()[0].dims, Dims{2});
}

}  // namespace
}  // namespace tercet::testing
