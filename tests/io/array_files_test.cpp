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
    return read_input(folder_ / "table.CSV", DType::float32, dims).values.shape();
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

TEST_F(ArrayFiles, AFileSaysWhatWasSkippedAndTakesWordsAfterAColon) {
  std::filesystem::create_directory(folder_ / "a.csv:b");
  const std::filesystem::path path = folder_ / "a.csv:b/t.csv";
  write_file(path, "2023,2024,note\n1,2,x\n");
  const Loaded loaded = read_data(path.string() + ":HEADER", {.chosen = {"2024"}});
  EXPECT_EQ(loaded.values.shape(), Shape{1});
  EXPECT_EQ(loaded.columns, Names{"2024"});
  EXPECT_EQ(loaded.remark, path.string() + R"(: skipped the columns "2023", "note")");
  EXPECT_EQ(file_of(path.string() + ":header:in-order"), path);
  for (const char* words : {":heder", ":header:no-header"})
    EXPECT_THAT([&] { read_data(path.string() + words); }, IsRefused("may be followed by :header"));
}

TEST_F(ArrayFiles, AnotherFormatIsNamedForWhatItIs) {
  for (const auto& [start, kind] : {std::pair{"PK\3\4....xl/workbook.xml", "an Excel workbook"},
                                    {"PAR1\x15\4", "a Parquet file"},
                                    {"\x1f\x8b\x08", "compressed with gzip"}}) {
    for (const char* name : {"a.xlsx", "a.parquet", "a.csv"}) {
      const std::filesystem::path path = folder_ / name;
      write_file(path, start);
      EXPECT_THAT([&] { read_data(path); }, IsRefused(kind));
      EXPECT_THAT([&] { read_shape(path, {1}); }, IsRefused(kind));
    }
  }
}

TEST_F(ArrayFiles, ASavedArrayIsForItsOwnerAlone) {
  using std::filesystem::perms;
  write_file(folder_ / "a.npy", "");
  std::filesystem::permissions(folder_ / "a.npy", perms::all);
  save_npy(folder_ / "a.npy", Array::scalar(1));
  EXPECT_EQ(std::filesystem::status(folder_ / "a.npy").permissions(),
            perms::owner_read | perms::owner_write);
}

TEST_F(ArrayFiles, ATableSettlesOneSizeInARow) {
  write_file(folder_ / "a.csv", "1,2,3,4,5,6\n");
  EXPECT_EQ(read_shape(folder_ / "a.csv", {any_size, any_size, 2}), (Shape{1, 3, 2}));
  EXPECT_THAT([&] { read_shape(folder_ / "a.csv", {1, any_size, any_size}); }, IsRefused("1 by 6"));
}

TEST_F(ArrayFiles, ANumpyFileKeepsItsOwnTypeAndShape) {
  save_npy(folder_ / "a.npy", Array({2}, std::vector<std::uint8_t>{1, 2}));
  const Array array = read_input(folder_ / "a.npy", DType::float32, {5, 5}).values;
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
