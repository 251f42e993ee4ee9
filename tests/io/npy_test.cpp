#include "io/npy.h"

#include <gtest/gtest.h>

#include "base/files.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace tercet::io {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using testing::IsRefused;

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  std::string length{static_cast<char>(header.size()), 0};
  if (version != 1) length += "\0\0"s;
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header(const std::string& type, const std::string& shape,
                   const std::string& fortran = "False") {
  return "{'descr': " + type + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

class Npy : public ::testing::Test {
 protected:
  Array load(const std::string& contents) {
    write_file(path_, contents);
    return load_npy(path_);
  }

  testing::ScratchFolder folder_;
  std::filesystem::path path_ = folder_ / "array.npy";
};

TEST_F(Npy, EveryTypeAndRankSurvivesSaving) {
  for (int type = 0; type <= static_cast<int>(DType::float64); ++type) {
    for (const Array& values :
         {Array::scalar(1), Array({3}, std::vector{1, 0, 1}),
          Array({2, 1, 2}, std::vector{0, 1, 1, 0}), Array().reshape({4, 0})}) {
      const Array array = values.astype(static_cast<DType>(type));
      save_npy(path_, array);
      const Array loaded = load_npy(path_);
      EXPECT_EQ(loaded.dtype(), array.dtype());
      EXPECT_EQ(loaded.shape(), array.shape());
      EXPECT_EQ(read_npy_shape(path_), array.shape());
      EXPECT_EQ(loaded.to_vector<int>(), values.to_vector<int>());
    }
  }
}

TEST_F(Npy, WritesTheHeaderThatNumpyDoes) {
  const std::string file = to_npy(Array({2}, std::vector<std::int16_t>{1, 258}));
  const std::string dictionary = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  EXPECT_EQ(file, npy(dictionary + std::string(60, ' ') + "\n", "\1\0\2\1"s));
}

TEST_F(Npy, ReadsBigEndian) {
  EXPECT_THAT(load(npy(header("'>i2'", "(2,)"), "\1\0\xff\xfe"s)).to_vector<int>(),
              ElementsAre(256, -2));
  EXPECT_THAT(load(npy(header("'>f4'", "()"), "\x3f\xc0\0\0"s)).to_vector<float>(),
              ElementsAre(1.5));
}

TEST_F(Npy, ReadsFortranOrder) {
  const Array array = load(npy(header("'|u1'", "(2, 3)", "True"), "\1\4\2\5\3\6"));
  EXPECT_EQ(array.shape(), (Shape{2, 3}));
  EXPECT_THAT(array.to_vector<int>(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Npy, ReadsEachVersionAndOtherWritersSpelling) {
  for (const char version : {'\1', '\2', '\3'}) {
    const std::string dictionary = R"({"shape":(1L,1L),"fortran_order":False,"descr":"i1"})";
    EXPECT_THAT(load(npy(dictionary, "\xff", version)).to_vector<int>(), ElementsAre(-1));
  }
  EXPECT_THAT([&] { load(npy(header("'|u1'", "()"), "\1", 4)); }, IsRefused("version is 4"));
}

TEST_F(Npy, RefusesEveryTruncationAndTrailingBytes) {
  const std::string file = to_npy(Array({3}, std::vector{1.0, 2.0, 3.0}));
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_THAT([&] { load(file.substr(0, size)); }, IsRefused("array.npy")) << size;
  }
  EXPECT_THAT([&] { load(file + "x"); }, IsRefused("too long"));
}

TEST_F(Npy, DoesNotTrustTheHeaderForSize) {
  EXPECT_THAT([&] { load(npy(header("'<f8'", "(1000000, 1000000)"), "")); },
              IsRefused("cut short"));
  EXPECT_THAT([&] { load(npy(header("'<f8'", "(4294967296, 4294967296)"), "")); },
              IsRefused("2^40"));
  for (const std::string shape : {"(-1,)", "(99999999999999999999,)", "(1.5,)", "3", "(1"}) {
    EXPECT_THAT([&] { load(npy(header("'|u1'", shape), "\1")); }, IsRefused("damaged")) << shape;
  }
  EXPECT_THAT([&] { load(npy("{'descr': '|u1'}", "\1")); }, IsRefused("damaged"));
}

TEST_F(Npy, SaysWhatAnUnsuitableFileIs) {
  for (const std::string type : {"'|O'", "'<U3'", "'<c8'", "'<M8[s]'"}) {
    EXPECT_THAT([&] { load(npy(header(type, "()"), "")); }, IsRefused("elements are not"));
  }
  EXPECT_THAT([&] { load(npy(header("[('a', '<i4')]", "()"), "")); }, IsRefused("records"));
  EXPECT_THAT([&] { load("PK\3\4"); }, IsRefused(".npz"));
  EXPECT_THAT([&] { load("1,2,3\n"); }, IsRefused(".csv"));
  EXPECT_THAT([&] { read_npy_shape(folder_ / "absent.npy"); }, IsRefused("No such file"));
}

}  // namespace
}  // namespace tercet::io
