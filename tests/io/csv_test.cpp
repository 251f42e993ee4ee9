#include "io/csv.h"

#include <gtest/gtest.h>

#include <limits>

#include "support/errors.h"

namespace tercet::io {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::IsRefused;
using ::testing::Not;

auto reading(const std::string& text, DType dtype = DType::float32) {
  return [=] { return parse_table(text, dtype); };
}

TEST(Csv, ReadsATableHoweverItWasSaved) {
  for (const std::string& text : {
           "1.5,-2\n3,40\n"s,
           "1.5,-2\r\n3,40"s,
           "1.5,-2\r3,40\r"s,
           "\xef\xbb\xbf"
           "1.5,-2\n3,40\n"s,
           "width,height\n1.5,-2\n3,40\n"s,
           "# width,2nd\n1.5,-2\n3,40\n"s,
           "\"a, \"\"b\"\"\",\"c\nd\"\n\"1.5\",\"-2\"\n\"3\", \"40\"\n"s,
           "a;b,c\n1.5,-2\n3,40\n"s,
           "1.5;-2\n3;40\n"s,
           "a;b\n1,5;-2\n3;40,000\n"s,
           "Sizes in 2024\nwidth,height\n1.5,-2\n3,40\n"s,
           "Sizes;\nby hand;\n;\nwidth;height\n1,5;-2\n3;40\n"s,
           "Sizes, in metres\n\nwidth,height\n1.5,-2\n3,40\n"s,
           "# Sizes\n1.5,-2\n3,40\n"s,
           ",width,height\n7,1.5,-2\n9,3,40\n"s,
           ",0,1\n0,1.5,-2\n1,3,40\n"s,
           "Patient ID,width,height\nA-1,1.5,-2\n7f,3,40\n"s,
           ",0,1\n2,1.5,-2\n0,3,40\n"s,
           ",2023,2024\nann,1.5,-2\nbob,3,40\n"s,
           "day,a,b\n2024-01-31 12:00,1.5,-2\n2024-02-01 12:00,3,40\n"s,
           "day,0,1\n2024-01-31,1.5,-2\n2024-02-01,3,40\n"s,
           "31.1.2024;1,5;-2\n1.2.2024;3;40\n"s,
           "\"\",\"a\",\"b\"\n\"1\",1.5,-2\n\"2\",3,40\n"s,
           "\"a\"\t\"b\"\n\"1\"\t1.5\t-2\n\"2\"\t3\t40\n"s,
           "2024-01,2024-02\n1.5,-2\n3,40\n"s,
           "1st,2nd\n1.5,-2\n3,40\n"s,
           "\xe5\xb9\xb4,\xe6\x9c\x88\n1.5,-2\n3,40\n"s,
           "a,b\n,\n1.5,-2\n,\n3,40\n"s,
           "a,b\n\"1,5\",-2\n3,\"40,00\"\n"s,
           "a,b,\n1.5,-2\n3,40\n"s,
           "a,b\n1.5,-2,\n3,40,\n"s,
           ",,\n,a,b\n,1.5,-2\n,3,40\n"s,
           "From,the lab\nOn,2024-01-31\n\na,b\n1.5,-2\n3,40\n"s,
           "\xfe\xff\0001\0.\0005\0;\x22\x12\0002\0\n\0003\0;\0004\0000"s,
           "sep=|\n1.5|-2\n3|40\n"s,
           "1.5\t-2\n3\t40\n"s,
           "\n\n 1.5 , -2 \n\n+3,\t4E+1\n\n,\n"s,
           "1.5,\xe2\x88\x92"
           "2,\n3.,40,\n"s,
           "\xff\xfe"
           "1\0.\0005\0\t\0-\0002\0\n\0003\0\t\0004\0000\0"s,
       }) {
    SCOPED_TRACE(text);
    const Array table = parse_table(text, DType::float32).values;
    EXPECT_EQ(table.shape(), (Shape{2, 2}));
    EXPECT_THAT(table.to_vector<double>(), ElementsAre(1.5, -2, 3, 40));
  }
}

TEST(Csv, ReadsIntegersExactly) {
  EXPECT_THAT(parse_table("9007199254740993,-9007199254740993.00,3e2,TRUE", DType::int64)
                  .values.to_vector<std::int64_t>(),
              ElementsAre(9007199254740993, -9007199254740993, 300, 1));
  EXPECT_THAT(parse_table("18446744073709551615", DType::uint64).values.to_vector<std::uint64_t>(),
              ElementsAre(std::numeric_limits<std::uint64_t>::max()));
  for (const std::string cell : {"1.5", "9223372036854775808", "1e17"}) {
    EXPECT_THAT(reading("1," + cell, DType::int64), IsRefused("line 1, column 2 is not a whole"));
  }
}

TEST(Csv, NamesTheLineAndColumnOfABadCell) {
  EXPECT_THAT(reading("a,b\n1,2\n\n3,\n"), IsRefused("line 4, column 2 is empty"));
  for (const char* text : {"1\n\n3\n", "a\n\n3\n", "1\n\"\"\n"})
    EXPECT_THAT(reading(text), IsRefused("line 2, column 1 is empty")) << text;
  EXPECT_THAT(reading("\"\"\n1\n"), IsRefused("line 1, column 1 is empty"));
  EXPECT_THAT(reading("1,\"2,345.5\"\n"), IsRefused("no thousands separator"));
  EXPECT_THAT(reading("1,2\n3,4x\n"), IsRefused("line 2, column 2 is not a number"));
  EXPECT_THAT(reading("1,2\nNaN,4\n"), IsRefused("line 2, column 1 is NaN"));
  EXPECT_THAT(reading("1,2\n3,\"4\n"), IsRefused("line 2, column 2: a quote"));
  EXPECT_THAT(reading("1,2\n3,\"4\"5\n"), IsRefused("line 2, column 2: text follows"));
  EXPECT_THAT(reading("1,2\n3\n"), IsRefused("lines 1 and 2 have 2 and 1 cells"));
}

TEST(Csv, NeverMistakesABadFirstRowForAHeader) {
  for (const std::string text :
       {"1,x\n2,3\n", "NA,NA\n2,3\n", "1.2x\n3\n", "nan\n3\n", "?\n3\n", "5kg\n3\n", "#NAME?\n3\n",
        "$1,$2\n3,4\n", "\u20ac1,\u20ac2\n3,4\n", "\u20131,\u20132\n3,4\n", "\uff11,\uff12\n3,4\n",
        "2024-01-01,NA\n2024-01-02,4\n"}) {
    EXPECT_THAT(reading(text), IsRefused("line 1, column")) << text;
  }
}

TEST(Csv, DoesNotGuess) {
  EXPECT_THAT(reading("1,234;5\n6;7\n"), IsRefused("decimals or thousands"));
  EXPECT_THAT(reading("1.234;5\n6;7\n"), IsRefused("decimals or thousands"));
  EXPECT_THAT(reading("1.5;2\n3;4,5\n"), IsRefused("differ in their decimal mark"));
  EXPECT_THAT(reading("\"1,234\",5\n"), IsRefused("decimals or thousands"));
  EXPECT_THAT(reading("\"1,234\",5.5\n"), IsRefused("differ in their decimal mark"));
  for (const char* text :
       {"0,1,2\n0.5,1.5,2.5\n", "0,1\n7,9\n", "0\n0.5\n", "0\n1\n1\n", "2023,2024\n7,9\n"})
    EXPECT_THAT(reading(text), IsRefused("add :header or :no-header")) << text;
  EXPECT_THAT(reading("Weight\n71,5\n80,25\n"), IsRefused("one column with decimal commas"));
  EXPECT_THAT(reading("a,,c\n0,1,2\n"), IsRefused("line 1 has no name for column 2"));
  EXPECT_THAT(reading("age\nthirty\n31\n"), IsRefused("line 2, column 1 is not a number"));
  EXPECT_THAT(reading("ann,,\nbob,1,2\n"), IsRefused("line 1 has no name for column 2"));
  EXPECT_THAT(reading("a,b\n1,2,3\n"), IsRefused("have 2 and 3 cells"));
  EXPECT_THAT(reading(",5,1\n5,6,7\n"), IsRefused("line 1, column 1 is empty"));
  EXPECT_THAT(reading("a,b\n1,\n2,\n"), IsRefused("line 2, column 2 is empty"));
  EXPECT_THAT(reading("a,b\nkg,cm\n1,2\n"), IsRefused("line 2, column 1 is not a number"));
  EXPECT_EQ(parse_table("0\n1.5\n1\n", DType::float64).values.shape(), (Shape{3, 1}));
}

TEST(Csv, AWordAfterTheNameSettlesWhatIsOpen) {
  const auto read = [](const std::string& text, std::string_view words) {
    TableOptions options;
    options.add_suffixes(words);
    return parse_table(text, DType::float64, options).values.to_vector<double>();
  };
  EXPECT_THAT(read("0,1\n7,9\n", "header"), ElementsAre(7, 9));
  EXPECT_THAT(read("0,1\n7,9\n", "no-header"), ElementsAre(0, 1, 7, 9));
  EXPECT_THAT(read("1,234;5\n", "decimal-comma"), ElementsAre(1.234, 5));
  EXPECT_THAT(read("1.234;5\n", "decimal-point"), ElementsAre(1.234, 5));
  EXPECT_THAT(read("71,5\n80\n", "decimal-comma"), ElementsAre(71.5, 80));
  EXPECT_THAT(read("Weight\n71,5\n", "decimal-comma"), ElementsAre(71.5));
  EXPECT_THAT(read("Weight\n71,5\n", "decimal-point"), ElementsAre(71, 5));
  EXPECT_THAT([&] { read("1.234;5\n", "decimal-comma"); }, IsRefused("has a point"));
  EXPECT_THAT([&] { read("1,234;5\n", "decimal-point"); }, IsRefused("is not a number"));
}

TEST(Csv, RefusesAFileWithoutNumbers) {
  EXPECT_THAT(reading(""), IsRefused("empty"));
  EXPECT_THAT(reading("\n \n"), IsRefused("empty"));
  EXPECT_THAT(reading("a,b\n"), IsRefused("no numbers"));
  EXPECT_THAT(reading("\x93NUMPY\1\0"s), IsRefused("not text"));
}

TEST(Csv, ErrorsQuoteNoCell) {
  for (const std::string text : {"1,2\n3,777x\n", "1,777.5\n", "777,777;1\n", "1,\"777\n"}) {
    EXPECT_THAT(reading(text, DType::int64),
                ::testing::ThrowsMessage<Error>(Not(HasSubstr("777"))));
  }
}

TEST(Csv, OutputReadsBackExactly) {
  const Array doubles({2, 3}, std::vector{0.0, 1.0, 2.0, 1.0 / 3, -1e-300, 1e22});
  EXPECT_EQ(parse_table(format_table(doubles, 2, ','), DType::float64).values.to_vector<double>(),
            doubles.to_vector<double>());
  const Array floats({3}, std::vector{0.1F, -16777216.0F, 1.125F});
  EXPECT_EQ(format_table(floats, 1, '\t'), "0.1\t-16777216.0\t1.125\n");
  EXPECT_EQ(format_table(Array({2}, std::vector<std::int64_t>{9007199254740993, -1}), 2, ','),
            "9007199254740993\n-1\n");
}

}  // namespace
}  // namespace tercet::io
