#include <gtest/gtest.h>

#include "model_writer.h"
#include "onnx/import/loading.h"
#include "support/errors.h"

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

/// Puts `marker` in every kind of secret tensor, takes it through every kind of folding, and puts
/// `label` wherever a file holds text that stays with its owner.
void write_marked(ModelWriter& model, float marker, const std::string& label) {
  const std::string kernel = label + "-kernel";
  const std::string metadata = field(1, label) + field(2, label);
  model.raw(field(2, label) + field(10, label) + field(16, metadata));
  model.input("x", "batch 2 3 3").initializer(kernel, filled({2, 2, 1, 1}, marker));
  model.initializer("vector", filled({2}, marker)).initializer("one", filled({1}, marker));
  model.initializer("pads", integers({0, 1, 0, 1})).initializer("first", integers({0}));
  model.initializer("half", Array::scalar(0.5F));
  model.node("Constant", "", "matrix", {{"value", filled({2, 18}, marker)}});
  model.node("Constant", "", "list", {{"value_floats", std::vector{marker, marker}}});
  model.node("Conv", "x " + kernel, label, {},
             field(3, label) + field(6, label) + field(9, metadata));
  model.node("BatchNormalization", label + " vector list vector list", "normal");
  model.node("Flatten", "normal", "flat");
  model.node("Gemm", "flat matrix list", "dense", {{"transB", 1}, {"alpha", 2.0F}});
  model.node("Squeeze", "one first", "scalar").node("Mul", "scalar half", "halved");
  model.node("Cast", "halved", "whole", {{"to", 7}}).node("Cast", "whole", "real", {{"to", 1}});
  model.node("Add", "dense real", "shifted").node("Pad", "shifted pads scalar", "y");
  model.output("y").output("list");
}

std::vector<std::string> public_names(const Model& model) {
  std::vector<std::string> names;
  for (const onnx::StoredTensor& tensor : onnx::public_tensors(model)) names.push_back(tensor.name);
  return names;
}

TEST(Secrecy, ThePlanDoesNotDependOnAnySecretOrPrivateText) {
  const auto plan_for = [](float marker, const std::string& label) {
    ModelWriter model;
    write_marked(model, marker, label);
    return compile(model.load()).to_json();
  };
  const std::string plan = plan_for(31337, "MARKER");
  EXPECT_THAT(plan, Not(HasSubstr("31337")));
  EXPECT_THAT(plan, Not(HasSubstr("MARKER")));
  EXPECT_EQ(plan, plan_for(0, "other"));
  EXPECT_EQ(plan, plan_for(1, "third"));
}

TEST(Secrecy, NoErrorHoldsASecret) {
  for (const char* type :
       {"Det", "Reshape", "TopK", "CumSum", "Tile", "MatMul", "Expand", "Split"}) {
    for (const std::string operand : {"whole", "vector", "matrix", "narrow"}) {
      ModelWriter model;
      write_marked(model, 62674, "label");  // halved, it is 31337
      if (operand == "narrow") model.node("Cast", "whole", "narrow", {{"to", 3}});
      const std::string message = model.node(type, "x " + operand, "z").output("z").refusal();
      EXPECT_THAT(message, HasSubstr("cannot run"));
      EXPECT_THAT(message, Not(HasSubstr("31337")));
      EXPECT_THAT(message, Not(HasSubstr("62674")));
    }
  }
}

TEST(Secrecy, ASecretIndexDivisorExponentBoundOrConditionDoesNotShapeThePlan) {
  const auto plan_for = [](float marker) {
    ModelWriter model;
    model.input("x", "2").initializer("one", filled({1}, marker));
    model.node("Cast", "one", "index", {{"to", 7}}).node("Cast", "one", "flag", {{"to", 9}});
    model.node("Exp", "one", "power").node("Div", "x power", "a").node("Pow", "a one", "b");
    model.node("Clip", "b one power", "c").node("Where", "flag c x", "d");
    model.node("Sigmoid", "d", "gate").node("Mul", "gate one", "e").node("Mul", "d e", "f");
    model.node("Less", "f one", "low").node("And", "low flag", "both");
    model.node("Gather", "both index", "y").output("y", DType::boolean);
    return compile(model.load()).to_json();
  };
  EXPECT_EQ(plan_for(0), plan_for(1));
  EXPECT_EQ(plan_for(0), plan_for(31));
}

TEST(Secrecy, ScalesArePublicOnlyIfTheyServeNothingElse) {
  for (const bool also_a_weight : {false, true}) {
    ModelWriter model(9);
    model.input("x", "1 2").initializer("scales", floats({2}, {1, 2})).output("y");
    model.node("Identity", "scales", "same").node("Upsample", "x same", "y");
    if (also_a_weight) {
      model.node("Add", "x scales", "z").output("z");
      EXPECT_THAT(model.refusal(), HasSubstr("would reveal the secret tensor \"scales\""));
    } else {
      EXPECT_THAT(public_names(model.load()), ElementsAre("scales"));
    }
  }
}

TEST(Secrecy, OnlyStructureIsPublicAndListed) {
  ModelWriter model;
  write_marked(model, 1, "label");
  EXPECT_THAT(public_names(model.load()), ElementsAre("first", "pads"));
}

class Overrides : public ::testing::Test {
 protected:
  static void write(ModelWriter& model, float scalar = 2, float vector = 4) {
    model.input("x", "2").initializer("scalar", Array::scalar(scalar));
    model.node("Constant", "", "vector", {{"value", filled({2}, vector)}});
    model.initializer("shape", integers({2, 1}));
    model.node("Mul", "x scalar", "a").node("Add", "a vector", "b");
    model.node("Reshape", "b shape", "y").output("y");
  }

  static std::string plan(const ModelOptions& options, float scalar, float vector) {
    ModelWriter model;
    write(model, scalar, vector);
    return compile(model.load(options)).to_json();
  }

  Overrides() { write(model_); }

  ModelWriter model_;
};

TEST_F(Overrides, MoveATensorEitherWayAndKeepTheAnswer) {
  const ModelOptions swapped{.make_secret = {"scalar"}, .make_public = {"vector"}};
  EXPECT_EQ(plan({}, 2, 4), plan({}, 3, 4));
  EXPECT_NE(plan({}, 1, 4), plan({}, 3, 4));
  EXPECT_EQ(plan(swapped, 1, 4), plan(swapped, 3, 4));
  EXPECT_EQ(plan({}, 2, 4), plan({}, 2, 5));
  EXPECT_EQ(plan(swapped, 2, 4), plan(swapped, 3, 4));
  EXPECT_NE(plan(swapped, 2, 4), plan(swapped, 2, 5));
  EXPECT_THAT(public_names(model_.load(swapped)), ElementsAre("vector", "shape"));
  EXPECT_THAT(evaluate(model_.load(swapped), {floats({2}, {1, -3})}).to_vector<float>(),
              ElementsAre(6, -2));
}

TEST_F(Overrides, AreRefusedWhereTheyCannotHold) {
  EXPECT_THAT(model_.refusal({.make_secret = {"scaler"}}), HasSubstr("no tensor \"scaler\""));
  EXPECT_THAT(model_.refusal({.make_public = {"x"}}), HasSubstr("no tensor \"x\""));
  EXPECT_THAT(model_.refusal({.make_secret = {"scalar"}, .make_public = {"scalar"}}),
              HasSubstr("both secret and public"));
  EXPECT_THAT(model_.refusal({.make_secret = {"shape"}}),
              HasSubstr("would reveal the secret tensor \"shape\""));
}

TEST_F(Overrides, ReachTheOwnerThroughThePlan) {
  const Plan agreed = Plan::from_json(plan({.make_secret = {"scalar"}}, 7, 8));
  EXPECT_TRUE(onnx::has_model(agreed, "alice"));
  EXPECT_FALSE(onnx::has_model(agreed, "bob"));
  NamedArrays inputs = onnx::load_for_plan(model_.save(), agreed, "alice").weights("alice");
  inputs["x"] = floats({2}, {1, -3});
  EXPECT_THAT(Session::local().run(agreed, inputs).at("y").to_vector<float>(), ElementsAre(6, -2));
}

TEST_F(Overrides, AModelWithAnotherStructureIsRefused) {
  const Plan agreed = Plan::from_json(plan({.make_public = {"scalar"}}, 7, 4));
  EXPECT_THAT([&] { onnx::load_for_plan(model_.save(), agreed, "alice"); },
              IsRefused("not the one that the plan was compiled from"));
  EXPECT_THAT([&] { onnx::load_for_plan(model_.save(), agreed, "bob"); }, IsRefused("no model"));
}

}  // namespace
}  // namespace tercet::testing
