#include "tables/noisy.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "io/columns.h"
#include "tables/arithmetic.h"
#include "tercet/noise.h"

namespace tercet::tables {
namespace {

constexpr double largest_summed = 0x1p40;

}  // namespace

std::int64_t rows_of_a_person(const Relation& table) {
  std::int64_t most = 0;
  for (const auto& [source, exposure] : table.exposures) {
    if (!exposure.has_person || !exposure.is_exact) continue;
    require(exposure.rows > 0, "no noise can hide a person of {}, since {}", source,
            exposure.cause);
    most = std::max(most, exposure.rows);
  }
  require(most > 0,
          "noise needs a table that says whose each row is; give the table its `person` and "
          "`most_rows`");
  return most;
}

Column on_a_grid(const Column& column, const std::string& name) {
  constexpr double fewest_steps = 1e5;
  constexpr int most_places = 8;
  Column number = as_number(column);
  const double largest = largest_size(number.type);
  require(largest <= largest_summed,
          "the noise of a sum grows with the largest value that {} can have; `clip` it first",
          io::listed({name}));
  if (number.type.kind != Kind::real) return number;
  int places = 0;
  while (places < most_places && largest * static_cast<double>(power_of_ten(places)) < fewest_steps)
    ++places;
  return rounded(number, places);
}

NoisyStatistics::NoisyStatistics(Statistics& exact, const Relation& table, std::int64_t person_rows,
                                 double epsilon, const std::set<std::string>& counted,
                                 const std::set<std::string>& summed) {
  const double scale = static_cast<double>(person_rows) *
                       static_cast<double>(counted.size() + summed.size()) / epsilon;
  const auto noisy = [&](const Column& total, double largest) {
    ColumnType type = total.type;
    type.high = 0x1p63;
    type.low = -type.high;
    return Column{type, {add_noise(total.values(), scale * std::max(largest, 1.0))}};
  };
  for (const std::string& name : counted) {
    Column count = noisy(exact.count(name), 1);
    count.type.low = 0;
    count.parts = {relu(count.values())};
    counts_.emplace(name, count);
  }
  for (const std::string& name : summed)
    sums_.emplace(name, noisy(exact.sum(name), largest_size(table.column(name).type)));
}

}  // namespace tercet::tables
