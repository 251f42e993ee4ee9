#include "tables/intersection.h"

#include <algorithm>

#include "base/require.h"
#include "plan/encodings.h"
#include "tables/merge.h"

namespace tercet::tables {
namespace {

/// A hash is two integers of so many bits.
constexpr int bits_of_a_half = (plan::hash_bits[0] + plan::hash_bits[1]) / 2;

Schema schema_of_hashes(std::int64_t capacity) {
  const ColumnType half{.kind = Kind::integer,
                        .is_nullable = false,
                        .low = 0,
                        .high = static_cast<double>((std::int64_t{1} << bits_of_a_half) - 1)};
  return {{{"first", half}, {"second", half}}, capacity};
}

}  // namespace

Plan Intersection::plan() const {
  PlanBuilder builder;
  std::vector<Relation> sides;
  for (const std::size_t side : {0, 1}) {
    sides.push_back(source_relation(0, schema_of_hashes(capacities.at(side)), owners.at(side),
                                    [&](const std::string& part, DType dtype) {
                                      return builder.input(owners.at(side) + '.' + part, dtype,
                                                           {capacities.at(side)}, owners.at(side));
                                    }));
  }
  // With unique right keys, the left rows stay in their places.
  const auto matches = [&](std::size_t side) {
    return merge(0, sides[side], sides[1 - side],
                 {.left_on = {"first", "second"}, .has_unique_right = true})
        .valid.value();
  };
  const Tensor count = count_true(matches(0));
  for (const std::string& recipient : recipients) {
    require(std::ranges::count(owners, recipient) == 1,
            "a recipient must be {} or {}, who bring the files", owners[0], owners[1]);
    builder.output(recipient, is_count ? count : matches(recipient == owners[0] ? 0 : 1),
                   {recipient});
  }
  return builder.build();
}

NamedArrays Intersection::inputs(std::size_t owner,
                                 const std::vector<std::string>& identifiers) const {
  constexpr int spare_bits = plan::hash_bits[0] - bits_of_a_half;
  std::array<std::vector<std::int64_t>, 2> halves;
  for (const std::string& identifier : identifiers) {
    const auto [first, second] = plan::hash_of_text(identifier);
    halves[0].push_back(first >> spare_bits);
    halves[1].push_back(second << spare_bits | (first & ((1 << spare_bits) - 1)));
  }
  const Shape shape{std::ssize(identifiers)};
  const Schema schema = schema_of_hashes(capacities.at(owner));
  require(shape[0] <= schema.capacity,
          "there are more identifiers than the capacity of {}; raise that", schema.capacity);
  const Array is_present(shape, std::vector(identifiers.size(), true));
  NamedArrays all;
  for (const auto& [part, values] : parts_of({{schema.fields[0], {shape, halves[0]}, is_present},
                                              {schema.fields[1], {shape, halves[1]}, is_present}},
                                             schema)) {
    all[owners.at(owner) + '.' + part] = values;
  }
  return all;
}

}  // namespace tercet::tables
