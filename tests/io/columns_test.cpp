#include "io/columns.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "io/csv.h"
#include "support/errors.h"

namespace tercet::io {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::IsRefused;

/// For an input with any number of rows.
Loaded load(const std::string& text, std::int64_t width, const Columns& columns = {},
            std::string_view words = "") {
  TableOptions options{columns, [=](std::int64_t, std::int64_t given) { return given == width; }};
  options.add_suffixes(words);
  return parse_table(text, DType::float64, options);
}

std::vector<double> numbers(const Loaded& loaded) { return loaded.values.to_vector<double>(); }

const Columns recorded{.recorded = {"age", "blood_pressure"}};
const Columns trial{.may_follow_file = true};

TEST(Columns, AreFoundByNameInEveryOrder) {
  const std::array<std::array<std::string, 3>, 4> columns{{{"Age", "50", "61"},
                                                           {"Blood Pressure", "120", "135.5"},
                                                           {"COVID", "1", "0"},
                                                           {"note", "a; b", "c; d"}}};
  std::array<int, 4> order{0, 1, 2, 3};
  do {
    std::string text = "Ward 7\n";
    for (const int line : {0, 1, 2}) {
      for (const int column : order)
        text += columns.at(column).at(line) + (column == order.back() ? '\n' : ',');
    }
    const Loaded loaded = load(text, 2, recorded);
    EXPECT_THAT(numbers(loaded), ElementsAre(50, 120, 61, 135.5)) << text;
    EXPECT_THAT(loaded.columns, ElementsAre("Age", "Blood Pressure"));
    EXPECT_THAT(loaded.remark, HasSubstr("skipped line 1 and the columns "));
  } while (std::ranges::next_permutation(order).found);
}

TEST(Columns, RecordedNamesStillTakeATableThatHasNone) {
  for (const char* text : {"50,120\n", ",0,1\n9,50,120\n"})
    EXPECT_THAT(numbers(load(text, 2, recorded)), ElementsAre(50, 120));
  EXPECT_THAT(numbers(load("a,b\n50,120\n", 2, recorded, "in-order")), ElementsAre(50, 120));
  EXPECT_THAT([] { load("a,b\n50,120\n", 2, recorded); }, IsRefused("no column \"age\""));
  EXPECT_THAT([] { load("50,120\n", 2, {.chosen = {"a", "b"}}); }, IsRefused("it has no header"));
}

TEST(Columns, TheUsersChoiceMayRenameButNotReorderRecordedNames) {
  Columns columns = recorded;
  columns.chosen = {"age", "bp"};
  EXPECT_THAT(numbers(load("bp,age\n120,50\n", 2, columns)), ElementsAre(50, 120));
  columns.chosen = {"bp", "age"};
  EXPECT_THAT([&] { load("bp,age\n120,50\n", 2, columns); }, IsRefused("list them in that order"));
}

TEST(Columns, NamesMayBeNumbersOrDifferOnlyInCase) {
  EXPECT_THAT(numbers(load("0,1,2\n7,8,9\n", 2, {.chosen = {"2", "0"}})), ElementsAre(9, 7));
  EXPECT_THAT(numbers(load("a,A\n1,2\n", 2, {.chosen = {"A", "a"}})), ElementsAre(2, 1));
  EXPECT_THAT(numbers(load("# a,b\n1,2\n", 2, {.chosen = {"b", "a"}})), ElementsAre(2, 1));
  EXPECT_THAT([] { load("a,a\n1,2\n", 1, {.chosen = {"a"}}); }, IsRefused("two columns called"));
  EXPECT_THAT([] { load("a,b\n1,2\n", 2, {.chosen = {"a", "A"}}); }, IsRefused("two of the names"));
}

TEST(Columns, AnInputOfOneColumnTakesItsNamesake) {
  EXPECT_THAT(numbers(load("id,age,bmi\n7,50,22\n", 1, {.input = "bmi"})), ElementsAre(22));
  EXPECT_THAT(numbers(load("mass\n22\n", 1, {.input = "bmi"})), ElementsAre(22));
  EXPECT_THAT(numbers(load("Mass\r\n22,5\r\n23\r\n", 1)), ElementsAre(22.5, 23));
}

TEST(Columns, TheFilesOrderIsNeverAssumedInSilence) {
  EXPECT_THAT([] { load("b,a\n1,2\n", 2); }, IsRefused("nothing says in which order"));
  EXPECT_THAT(load("b,a\n1,2\n", 2, trial).remark, HasSubstr(R"(file's order, "b", "a")"));
  EXPECT_EQ(load("b,a\n1,2\n", 2, {}, "in-order").remark, "");
}

TEST(Columns, NoneIsDroppedOrKeptBecauseTheTableThenFits) {
  EXPECT_EQ(load("age,COVID,bmi,outcome\n50,1,22,0\n", 3, trial).values.size(), 4);
  EXPECT_EQ(load("store_id,sales,outcome\n7,22,0\n", 2, trial).values.size(), 3);
  EXPECT_EQ(load("age,COVID,paid\n50,1,22\n", 3, trial).values.size(), 3);
  for (const std::string name : {"patient_id", "PatientID", "ID", "Unnamed: 0"})
    EXPECT_THAT([&] { load(name + ",age\n7,50\n", 2, trial); }, IsRefused("could hold IDs"));
  EXPECT_THAT([] { load("sex,age,outcome\nf,50,0\nm,61,1\n", 2, trial); },
              IsRefused("line 2, column 1 is not a number"));
  EXPECT_THAT([] { load("Mass\n22,5\n", 2, trial); }, IsRefused("decimal commas"));
}

TEST(Columns, ALineOfTotalsIsNoRow) {
  const Columns a{.chosen = {"a"}};
  EXPECT_THAT([&] { load("a,who\n1,ann\n1,Total\n", 1, a); }, IsRefused("line 3 looks like"));
  EXPECT_EQ(load("a,kind\n1,total\n1,total\n", 1, a).values.size(), 2);
}

TEST(Columns, AListOfNamesIsALineOfCsvOrJson) {
  EXPECT_THAT(parse_names(R"(a, b c ,"d,""e""")"), ElementsAre("a", "b c", "d,\"e\""));
  EXPECT_THAT(parse_names(R"(["a", "b"])"), ElementsAre("a", "b"));
  EXPECT_THAT([] { parse_names("a,,b"); }, IsRefused("column 2 has no name"));
  EXPECT_THAT([] { parse_names("a,a"); }, IsRefused("named twice"));
  EXPECT_EQ(listed({"\x1b[2J"}), R"("\x1b[2J")");
}

}  // namespace
}  // namespace tercet::io
