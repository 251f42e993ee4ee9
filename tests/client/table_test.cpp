// tests/python/test_tables.py compares each operation with pandas.

#include "tercet/table.h"

#include <gmock/gmock.h>

#include "base/files.h"
#include "support/scratch_folder.h"

namespace tercet::testing {
namespace {

TEST(Table, GoesFromAFileThroughAQueryToAFile) {
  const ScratchFolder folder;
  write_file(
      folder / "visits.csv",
      "Ward;Cost;Day\n=A1;10,50;31.01.2024\nsüd;2;01.02.2024\n=A1;0,25;\nsüd;7;2023-12-31\n");
  Session session = Session::local();
  const Table visits =
      Table::share(session,
                   read_table(folder / "visits.csv", {{"ward", ColumnType::parse("text(8)")},
                                                      {"cost", ColumnType::parse("decimal(6, 2)")},
                                                      {"day", ColumnType::parse("date")}}),
                   {.capacity = 6});
  const Table totals =
      visits.filter((visits["day"] >= "2024-01-01") | (visits["cost"] < 1))
          .aggregate({{"total", "sum", "cost"}, {"first", "min", "day"}}, {.keys = {"ward"}});
  EXPECT_EQ(to_csv(totals.reveal()),
            "\"ward\",\"total\",\"first\"\n\"'=A1\",10.75,2024-01-31\n\"süd\",2.00,2024-02-01\n");
  EXPECT_THAT(totals.describe(),
              ::testing::HasSubstr(R"(.groupby("ward").agg("total": sum("cost"))"));
}

}  // namespace
}  // namespace tercet::testing
