#include "io/array_files.h"

#include <gtest/gtest.h>

#include "base/files.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace tercet::io {
namespace {

using testing::IsRefused;

class ArrayFiles : public ::testing::Test {
 protected:
  Shape table_as(const std::string& text, const Dims& dims) {
    write_file(folder_ / "table.CSV", text);
    return read_array(folder_ / "table.CSV", DType::float32, dims).shape();
  }

  testing::ScratchFolder folder_;
  Dim batch_ = Dim::batch();
};

TEST_F(ArrayFiles, ATableTakesTheExpectedShape) {
  EXPECT_EQ(table_as("1,2,3,4\n5,6,7,8\n", {batch_, 4}), (Shape{2, 4}));
  EXPECT_EQ(table_as("1,2,3,4\n5,6,7,8\n", {batch_, 1, 2, 2}), (Shape{2, 1, 2, 2}));
  EXPECT_EQ(table_as("1,2,3,4\n5,6,7,8\n", {1, 1, 2, 4}), (Shape{1, 1, 2, 4}));
  EXPECT_EQ(table_as("1\n2\n3\n", {batch_}), Shape{3});
  EXPECT_EQ(table_as("1,2,3\n", {batch_}), Shape{3});
  EXPECT_EQ(table_as("1\n2\n3\n", {1, 3}), (Shape{1, 3}));
  EXPECT_EQ(table_as("7\n", {}), Shape{});
}

TEST_F(ArrayFiles, ATableOfAnotherShapeIsRefused) {
  EXPECT_THAT([&] { table_as("1,2,3\n4,5,6\n", {3, 2}); }, IsRefused("2 by 3"));
  EXPECT_THAT([&] { table_as("1,2,3\n4,5,6\n", {batch_, 2}); }, IsRefused("[any, 2]"));
  EXPECT_THAT([&] { table_as("1,2,3\n4,5,6\n", {batch_}); }, IsRefused("table.CSV"));
  EXPECT_THAT([&] { table_as("1,2,3\n", {batch_, 1}); }, IsRefused("1 by 3"));
}

TEST_F(ArrayFiles, AColumnOfIdsIsLeftOutOnlyIfTheTableFitsWithoutIt) {
  const auto values = [&](const std::string& text, const Dims& dims) {
    table_as(text, dims);
    return read_array(folder_ / "table.CSV", DType::int64, dims).to_vector<int>();
  };
  for (const char* text :
       {"id,a,b\n7,1,2\n8,3,4\n", "a,b,row_id\n1,2,7\n3,4,8\n", "ann,1,2\nbob,3,4\n"})
    EXPECT_EQ(values(text, {batch_, 2}), (std::vector{1, 2, 3, 4})) << text;
  EXPECT_EQ(values("user_id,a\n7,1\n8,3\n", {batch_, 2}), (std::vector{7, 1, 8, 3}));
  EXPECT_THAT(
      [&] {
        table_as("c,a,b\n7,1,2\n", {batch_, 2});
      },
      IsRefused("call any column of labels"));
  EXPECT_THAT([&] { table_as("id,a\n7,1\n", {batch_, 2}); }, IsRefused("fits only with them"));
  EXPECT_THAT(
      [&] {
        table_as("id,a\n7,1\nTotal,1\n", {batch_, 1});
      },
      IsRefused("line 3 looks like"));
  EXPECT_THAT([&] { table_as("f,1,2\nf,3,4\n", {batch_, 2}); }, IsRefused("line 1, column 1"));
  EXPECT_THAT(
      [&] {
        table_as("id,a,b\n7,1,\n8,3,4\n", {batch_, 2});
      },
      IsRefused("line 2, column 3 is empty"));
}

TEST_F(ArrayFiles, ATableSettlesOneSizeInARow) {
  write_file(folder_ / "a.csv", "1,2,3,4,5,6\n");
  EXPECT_EQ(read_shape(folder_ / "a.csv", {any_size, any_size, 2}), (Shape{1, 3, 2}));
  EXPECT_THAT([&] { read_shape(folder_ / "a.csv", {1, any_size, any_size}); }, IsRefused("1 by 6"));
}

TEST_F(ArrayFiles, ANumpyFileKeepsItsOwnTypeAndShape) {
  save_npy(folder_ / "a.npy", Array({2}, std::vector<std::uint8_t>{1, 2}));
  const Array array = read_array(folder_ / "a.npy", DType::float32, {5, 5});
  EXPECT_EQ(array.dtype(), DType::uint8);
  EXPECT_EQ(array.shape(), Shape{2});
}

TEST_F(ArrayFiles, TheNameChoosesTheOutputFormat) {
  const Array array({4}, std::vector{1, 2, 3, 4});
  EXPECT_EQ(file_contents("a.csv", array), "1\n2\n3\n4\n");
  EXPECT_EQ(file_contents("a.csv", array.reshape({1, 4})), "1,2,3,4\n");
  EXPECT_EQ(file_contents("a.tsv", array.reshape({1, 2, 1, 2})), "1\t2\n3\t4\n");
  EXPECT_TRUE(file_contents("a.npy", array).starts_with("\x93NUMPY"));
}

TEST_F(ArrayFiles, AnUnsuitableOutputIsRefusedInAdvance) {
  EXPECT_NO_THROW(require_output_file(folder_ / "a.csv", {batch_, 10, 1, 1}));
  EXPECT_THAT([&] { require_output_file(folder_ / "a.txt", {1}); }, IsRefused(".npy, .csv"));
  EXPECT_THAT([&] { require_output_file(folder_ / "a.csv", {batch_, 2, 2}); }, IsRefused("use a"));
  EXPECT_THAT([&] { require_output_file(folder_ / "no/a.npy", {1}); }, IsRefused("no folder"));
}

}  // namespace
}  // namespace tercet::io
