#include <gtest/gtest.h>

#include <cmath>

#include "model_writer.h"
#include "onnx/import/loading.h"
#include "onnx/operators/operators.h"
#include "support/errors.h"

namespace tercet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(Refusals, OneMessageListsEverythingEvenDownstreamOfAnUnknownOperator) {
  ModelWriter model;
  model.input("x", "1 1 4 4").initializer("w", filled({1, 1, 1, 1}, 1));
  model.node("Det", "x", "a", {}, field(3, "first"));
  model.node("Det", "a", "b");
  model.node("Conv", "b w", "c", {{"auto_pad", "SIDEWAYS"}, {"tilt", 1}, {"strides", Integers{0}}});
  model.node("MaxPool", "c", "d where", {{"ceil_mode", 2}});
  model.node("Relu", "d", "e", {}, field(7, "com.example"));
  model.node("Gemm", "e w", "f", {{"alpha", 1}});
  model.node("Relu", "f", "y").output("y").output("where", DType::int64);
  const std::string message = model.refusal();
  for (const char* part :
       {"Det: the operator is not supported (node \"first\", and 1 more)",
        "Conv: auto_pad = \"SIDEWAYS\" is not supported", "Conv: the attribute tilt is not",
        "Conv: strides = [0]", "MaxPool: ceil_mode = 2",
        "MaxPool: the attribute kernel_shape is missing", "com.example.Relu: the operator",
        "Gemm: the attribute alpha must be a float"}) {
    EXPECT_THAT(message, HasSubstr(part));
  }
  EXPECT_THAT(message, Not(HasSubstr("\n  Relu")));
}

TEST(Refusals, NoOperatorIgnoresAnAttributeAtAnyOpset) {
  for (const onnx::Operator& entry : onnx::operators()) {
    for (auto opset = entry.since; opset <= onnx::newest_opset; ++opset) {
      ModelWriter model(static_cast<int>(opset));
      model.input("x", "2").node("Det", "x", "a").output("y");
      model.node(std::string(entry.type), "a", "y", {{"novel", 1}});
      EXPECT_THAT(model.refusal(), HasSubstr(std::string(entry.type) + ": the attribute novel"));
    }
  }
}

TEST(Refusals, AnOperatorKeepsToItsOpset) {
  const auto squeeze = [](int opset, const char* inputs, const ModelWriter::Attributes& given) {
    ModelWriter model(opset);
    model.input("x", "1 2").initializer("axes", integers({0})).output("y");
    return model.node("Squeeze", inputs, "y", given).refusal();
  };
  EXPECT_EQ(squeeze(11, "x", {{"axes", Integers{0}}}), "");
  EXPECT_EQ(squeeze(13, "x axes", {}), "");
  EXPECT_THAT(squeeze(13, "x", {{"axes", Integers{0}}}), HasSubstr("attribute axes"));
  EXPECT_THAT(squeeze(11, "x axes", {}), HasSubstr("input 1 is not supported at opset 11"));
  EXPECT_THAT(squeeze(onnx::newest_opset + 1, "x axes", {}), HasSubstr("export it with opset"));
  EXPECT_THAT(ModelWriter(6).input("x", "2").node("Add", "x x", "y").output("y").refusal(),
              HasSubstr("from opset 7"));
}

TEST(Refusals, WhatWouldGiveAnotherAnswerIsRefused) {
  const auto refusal = [](const char* type, const char* inputs,
                          const ModelWriter::Attributes& attributes = {}) {
    ModelWriter model;
    model.input("x", "1 2").input("n", "2", DType::int64).output("y");
    model.initializer("w", filled({2}, 1)).initializer("two", integers({2}));
    model.initializer("zero", Array::scalar(0.0F)).initializer("yes", Array::scalar(true));
    return model.node(type, inputs, "y", attributes).refusal();
  };
  EXPECT_THAT(refusal("Div", "x zero"), HasSubstr("divides by zero"));
  EXPECT_THAT(refusal("Cast", "x", {{"to", 8}}), HasSubstr("to = string"));
  EXPECT_THAT(refusal("Reshape", "x n"), HasSubstr("shape must be stored"));
  EXPECT_THAT(refusal("Gather", "w two"), HasSubstr("index 2 is outside"));
  EXPECT_THAT(refusal("Gather", "w x"), HasSubstr("integer type"));
  EXPECT_THAT(refusal("Mod", "x w", {{"fmod", 1}}), HasSubstr("stored in the model"));
  EXPECT_THAT(refusal("Sqrt", "n"), HasSubstr("needs floating numbers"));
  EXPECT_THAT(refusal("And", "x yes"), HasSubstr("needs bool"));
  EXPECT_THAT(refusal("TopK", "x n"), HasSubstr("K must be stored"));
  EXPECT_THAT(refusal("TopK", "x two", {{"axis", 0}}), HasSubstr("cannot take 2 of the 1"));
  EXPECT_THAT(refusal("PRelu", "w x"), HasSubstr("does not broadcast"));
  EXPECT_THAT(refusal("Log", "zero"), HasSubstr("NaN or infinite"));
  EXPECT_THAT(refusal("Range", "zero zero zero"), HasSubstr("Range: "));
  EXPECT_THAT(refusal("ai.onnx.ml.LinearRegressor", "x", {{"coefficients", std::vector{1.0F}}}),
              HasSubstr("1 coefficients, for 2 features"));
  EXPECT_THAT(refusal("Dropout", "x zero yes"), HasSubstr("evaluation mode"));
  EXPECT_THAT(refusal("BatchNormalization", "x w w w w", {{"training_mode", 1}}),
              HasSubstr("evaluation mode"));
  EXPECT_THAT(refusal("Gemm", "x w"), HasSubstr("needs matrices"));
  EXPECT_THAT(refusal("Add", "x"), HasSubstr("input 1 is missing"));
}

TEST(Refusals, ANonFiniteWeightIsNamedWithItsPosition) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    const Array weight = floats({2, 2}, {1, 2, bad, 4});
    ModelWriter model;
    model.input("x", "2").initializer("kernel", weight);
    model.node("Constant", "", "fixed", {{"value", weight.astype(DType::float16)}});
    model.node("Sum", "x kernel fixed", "y").output("y");
    EXPECT_THAT(model.refusal(), AllOf(HasSubstr("\"kernel\" is NaN or infinite at [1, 0]"),
                                       HasSubstr("\"fixed\" is NaN or infinite at [1, 0]")));
  }
}

TEST(Refusals, ANegativeVarianceIsRefused) {
  ModelWriter model;
  model.input("x", "1 2").initializer("w", filled({2}, 1)).initializer("v", floats({2}, {1, -1}));
  model.node("BatchNormalization", "x w w w v", "y").output("y");
  EXPECT_THAT(model.refusal(), HasSubstr("NaN or infinite at [1]"));
}

TEST(Refusals, AnInputThatIsNotANumericTensorJoinsTheList) {
  ModelWriter model;
  model.raw(field(11, field(1, "words") + field(2, field(1, integer_field(1, 14)))));
  model.node("StringNormalizer", "words", "y").output("y");
  EXPECT_THAT([&] { onnx::declared_inputs(model.save()); }, IsRefused("element type complex64"));
  EXPECT_THAT([&] { onnx::declared_inputs(model.save()); }, IsRefused("StringNormalizer"));
}

TEST(Refusals, NamesCannotControlATerminal) {
  ModelWriter model;
  model.input("x", "2").node("\x1b[2J", "x", "y").output("y");
  EXPECT_THAT(model.refusal(), HasSubstr("\\x1b[2J"));
}

}  // namespace
}  // namespace tercet::testing
