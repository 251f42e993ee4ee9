#include <gtest/gtest.h>

#include <fstream>

#include "model_writer.h"
#include "support/errors.h"

namespace tercet::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

void put(const fs::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

void write_network(ModelWriter& model) {
  model.input("x", "n 1 4 4").initializer("w", filled({2, 1, 3, 3}, 1));
  model.initializer("c", filled({2}, 1)).initializer("shape", integers({0, -1}));
  model.initializer("one", integers({1})).initializer("pads", integers({0, 1, 0, 1}));
  model.node("Conv", "x w c", "a", {{"pads", Integers{1, 1, 1, 1}}});
  model.node("BatchNormalization", "a c c c c", "b");
  model.node("MaxPool", "b", "d", {{"kernel_shape", Integers{2, 2}}});
  model.node("Reshape", "d shape", "e").node("Pad", "e pads", "f", {{"mode", "edge"}});
  model.node("Gather", "f one", "g", {{"axis", 1}}).node("Relu", "g", "y").output("y");
}

/// The one weight of a model that returns the given TensorProto, named "w".
Array weight_of(ModelWriter& model, const std::string& tensor, DType dtype = DType::float32) {
  model.raw(field(5, tensor)).output("w", dtype);
  return model.load({.make_secret = {"w"}}).weights("alice").at("alice.weight0");
}

TEST(DamagedFiles, EveryTruncationIsRefused) {
  ModelWriter model;
  write_network(model);
  ASSERT_EQ(model.refusal(), "");
  const std::string bytes = model.bytes();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    put(model.folder() / "cut.onnx", bytes.substr(0, size));
    EXPECT_THAT([&] { Model::load(model.folder() / "cut.onnx"); }, IsRefused("cut.onnx")) << size;
  }
}

TEST(DamagedFiles, AChangedByteIsRefusedOrHarmless) {
  ModelWriter model;
  write_network(model);
  const std::string original = model.bytes();
  std::size_t refused = 0;
  for (std::size_t at = 0; at < original.size(); ++at) {
    for (const int flip : {0x01, 0x02, 0x40, 0x80, 0xff}) {
      std::string bytes = original;
      bytes[at] = static_cast<char>(bytes[at] ^ flip);
      put(model.folder() / "changed.onnx", bytes);
      try {
        compile(Model::load(model.folder() / "changed.onnx")).to_json();
      } catch (const Error& error) {
        EXPECT_EQ(error.failure(), Failure::refused) << at << ": " << error.what();
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, original.size());
}

TEST(DamagedFiles, OtherKindsOfFileAreRecognised) {
  const ScratchFolder folder;
  const auto loading = [&](const std::string& bytes) {
    put(folder / "model.onnx", bytes);
    return [&] { Model::load(folder / "model.onnx"); };
  };
  EXPECT_THAT(loading("PK\3\4"), IsRefused("torch.onnx.export"));
  EXPECT_THAT(loading("version https://git-lfs.github.com/spec/v1\n"), IsRefused("git lfs pull"));
  EXPECT_THAT(loading("<html>"), IsRefused("not in the ONNX format"));
}

TEST(DamagedFiles, NamesMustMakeAGraphWithoutCycles) {
  const auto refusal = [](const char* first_input, const char* second_output) {
    ModelWriter model;
    model.input("x", "2").node("Relu", "a", "y").node("Neg", first_input, second_output);
    return model.output("y").refusal();
  };
  EXPECT_EQ(refusal("x", "a"), "");  // out of order, but sound
  EXPECT_THAT(refusal("y", "a"), HasSubstr("cycle"));
  EXPECT_THAT(refusal("z", "a"), HasSubstr("\"z\", which nothing defines"));
  EXPECT_THAT(refusal("x", "x"), HasSubstr("defines \"x\" twice"));
  EXPECT_THAT(ModelWriter().output("y").refusal(), HasSubstr("nothing defines its output"));
}

TEST(DamagedFiles, DeclaredSizesAllocateNothing) {
  const auto loading = [](const Shape& shape) {
    return [=] {
      ModelWriter model;
      weight_of(model, tensor_header("w", DType::float32, shape));
    };
  };
  EXPECT_THAT(loading({1 << 20, 1 << 20}), IsRefused("damaged"));
  EXPECT_THAT(loading({1LL << 40, 1LL << 40}), IsRefused("2^40"));
  EXPECT_THAT(loading({-1}), IsRefused("negative"));
  EXPECT_THAT(loading(Shape(100, 1)), IsRefused("axes"));

  ModelWriter huge;
  huge.initializer("shape", integers({1 << 19, 1 << 19})).node("ConstantOfShape", "shape", "y");
  EXPECT_EQ(huge.output("y").load().outputs()[0].dims, (Dims{1 << 19, 1 << 19}));
}

TEST(DamagedFiles, DeepNestingAndLongChainsNeedNoStack) {
  std::string nested;
  for (int depth = 0; depth < 10000; ++depth) nested = field(5, field(6, field(1, nested)));
  ModelWriter deep;
  deep.input("x", "", DType::boolean).node("If", "x", "y", {}, nested).output("y");
  EXPECT_THAT(deep.refusal(), HasSubstr("If: the operator is not supported"));

  constexpr int length = 100000;
  ModelWriter chain;
  for (int i = 0; i < length; ++i) chain.node("Neg", std::to_string(i), std::to_string(i + 1));
  EXPECT_EQ(chain.input("0", "1").output(std::to_string(length)).refusal(), "");
}

TEST(StoredTensors, TypedFieldsAreReadPackedOrNot) {
  const auto read = [](DType dtype, const std::string& data) {
    ModelWriter model;
    return weight_of(model, tensor_header("w", dtype, {2}) + data, dtype).to_vector<double>();
  };
  EXPECT_THAT(read(DType::float32, field(4, "\0\0\xc0\x3f\0\0\0\xc0"s)), ElementsAre(1.5, -2));
  EXPECT_THAT(read(DType::int8, integer_field(5, -3) + integer_field(5, 4)), ElementsAre(-3, 4));
  EXPECT_THAT(read(DType::int64, field(7, "\1\2")), ElementsAre(1, 2));
  EXPECT_THAT(read(DType::float16, integer_field(5, 0x3e00) + integer_field(5, 0xc000)),
              ElementsAre(1.5, -2));
}

class ExternalData : public ::testing::Test {
 protected:
  ExternalData() { put(elsewhere_ / "data", data_); }

  std::vector<int> read(const std::map<std::string, std::string>& entries) {
    ModelWriter model;
    fs::create_directory(model.folder() / "below");
    put(model.folder() / "below/data", data_);
    fs::create_symlink("below/data", model.folder() / "inner-link");
    fs::create_symlink(elsewhere_ / "data", model.folder() / "outer-link");
    fs::create_directory_symlink(elsewhere_.path(), model.folder() / "outer-folder");
    std::string tensor = tensor_header("w", DType::uint8, {2}) + integer_field(14, 1);
    for (const auto& [key, value] : entries) tensor += field(13, field(1, key) + field(2, value));
    return weight_of(model, tensor, DType::uint8).to_vector<int>();
  }

  std::string data_ = "\1\2\3\4";
  ScratchFolder elsewhere_;
};

TEST_F(ExternalData, IsReadFromItsOffset) {
  EXPECT_THAT(read({{"location", "below/data"}}), ElementsAre(1, 2));
  EXPECT_THAT(read({{"location", "inner-link"}, {"offset", "2"}, {"length", "2"}}),
              ElementsAre(3, 4));
}

TEST_F(ExternalData, NeverComesFromOutsideTheFolder) {
  const std::string sibling = "../" + elsewhere_.path().filename().string() + "/data";
  for (const std::string& location : {(elsewhere_ / "data").string(), sibling,
                                      "below/../" + sibling, "outer-link"s, "outer-folder/data"s}) {
    EXPECT_THAT(([&] { read({{"location", location}}); }), IsRefused("outside the model's folder"));
  }
}

TEST_F(ExternalData, MustBeAllThere) {
  const auto reading = [&](const std::string& key, const std::string& value) {
    return [this, key, value] { read({{key, value}, {"location", "below/data"}}); };
  };
  EXPECT_THAT(reading("location", "absent"), IsRefused("cannot open its data file \"absent\""));
  EXPECT_THAT(reading("location", "below"), IsRefused("not a regular file"));
  EXPECT_THAT(reading("location", ""), IsRefused("no valid location"));
  EXPECT_THAT(reading("offset", "3"), IsRefused("cut short"));
  EXPECT_THAT(reading("offset", "18446744073709551615"), IsRefused("cut short"));
  EXPECT_THAT(reading("offset", "-1"), IsRefused("not a number"));
  EXPECT_THAT(reading("length", "4"), IsRefused("takes 2 bytes"));
}

}  // namespace
}  // namespace tercet::testing
