#include "ops/look_up.h"

#include <array>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/comparison.h"
#include "ops/guard.h"
#include "ops/pieces.h"
#include "ops/ranking.h"
#include "ring/arithmetic.h"
#include "ring/permutations.h"

// An index becomes a row of bits, as the product of its two digits' rows. That multiplies the
// table, and an embedding in a ring of half the bits.

namespace tercet::ops {
namespace {

using ring::Bilinear;

/// Up to here one comparison for each row is cheaper than two digits and their product.
constexpr std::int64_t most_for_one_digit = 32;

/// A secret table of at least so many rows and columns is a network's embedding.
constexpr std::int64_t fewest_embeddings = 256, fewest_features = 17;
constexpr std::int64_t entries_at_once = 1 << 21;

struct Digit {
  /// [indices, base], with a 1 at the digit's value.
  Share marks;
  /// The digit times its weight.
  Share value;
};

/// The leading digit of each of a column of numbers below `base`·`weight`.
Digit digit_of(const Context& context, const Share& numbers, std::int64_t base,
               std::int64_t weight) {
  Shape starts(base - 1);
  for (std::int64_t i = 1; i < base; ++i) starts[i - 1] = i * weight;
  const std::int64_t count = numbers.size();
  const Share margins = numbers - Value(Array({1, base - 1}, starts)).secret(context).share;
  const Share passed = reached(context, margins, growth_of(base * weight) + 1);
  const auto column = [&](std::int64_t bit) {
    return gather(whole(context, bit), Gather(Shape{}).broadcast_to({count, 1}));
  };
  return {
      concatenate(std::array{column(1), passed}, 1) - concatenate(std::array{passed, column(0)}, 1),
      sum_middle(passed.reshape({count, base - 1, 1})).reshape({count, 1}) *
          scalar(context.protocol.ring(), weight)};
}

/// A column of the indices, counted from the front.
Share from_front(const Context& context, const Secret& indices, std::int64_t size) {
  const Share given = indices.share.reshape({indices.share.size(), 1});
  const char* complaint = "an index is out of the range of its axis";
  require_domain(context, given + whole(context, size), complaint);
  require_domain(context, whole(context, size - 1) - given, complaint);
  const Share from_end = whole(context, 1) - reached(context, given, growth_of(size) + 1);
  return given + from_end * scalar(context.protocol.ring(), size);
}

/// [indices, size], with a 1 at each of a column of indices.
Share marks_of(const Context& context, const Share& index, std::int64_t size) {
  const std::int64_t count = index.size();
  if (size <= most_for_one_digit) return digit_of(context, index, size, 1).marks;

  const std::int64_t base = std::int64_t{1} << (growth_of(size - 1) / 2);
  const std::int64_t blocks = divide_up(size, base);
  const Digit high = digit_of(context, index, blocks, base);
  const Digit low = digit_of(context, index - high.value, base, 1);
  const Share both =
      times(context, high.marks.reshape({count, blocks, 1}), low.marks.reshape({count, 1, base}));
  return gather(both.reshape({count, blocks * base}),
                Gather({count, blocks * base}).slice(1, 0, size));
}

Share marked_rows(const Context& context, const Share& marks, const Share& table) {
  const protocols::Product request{Bilinear::matmul(), marks, table};
  return context.protocol.multiply({&request, 1})[0];
}

/// Its numbers are as narrow as a layer's, so the table is masked and multiplied in half the ring.
/// If nothing needs that mask again, it is made for a part of the rows at a time.
Value embed(const Context& context, const Value& table, const Share& index, const Shape& shape) {
  const Secret rows = fitted(context, table, context.narrowed_bits);
  const Context narrow = context.in(context.narrowed_bits + 1);
  const std::int64_t size = shape.back(), features = table.shape().back();
  const Share marks = marks_of(narrow, resized(context, index, narrow), size).reshape(shape);
  if (rows.remembered) {
    std::optional<Share>& entries = rows.remembered->narrowed;
    if (!entries) entries = resized(context, rows.share, narrow);
    return rows.with(resized(narrow, marked_rows(narrow, marks, *entries), context));
  }
  Share found = whole(narrow, 0);
  for (const auto [first, count] : ring::tiles_of(size, divide_up(entries_at_once, features))) {
    const Share entries = resized(context, rows.share.rows(first, count), narrow);
    found = found + marked_rows(narrow,
                                gather(marks, Gather(shape).slice(shape.size() - 1, first, count)),
                                entries);
  }
  return rows.with(resized(narrow, found, context));
}

/// Each index sorts right behind the row that it names. Several tables count as one.
Value look_up_by_ranks(const Context& context, const Value& table, const Share& index) {
  const std::int64_t size = table.shape().end()[-2], columns = table.shape().back();
  const std::int64_t entries = element_count(table.shape()) / columns, tables = entries / size;
  const std::int64_t rows = entries + index.size();
  const Share numbers = row_numbers(entries, entries).secret(context).share;
  const Share starts = gather(numbers, Gather({entries}).slice(0, 0, tables, size));
  const Share wanted = index.reshape({tables, index.size() / tables}) + starts.reshape({tables, 1});
  const protocols::SortKey key{concatenate(std::array{numbers, wanted.reshape({index.size()})}, 0),
                               std::max(growth_of(entries - 1), 1)};
  return latest_before(context, table.reshape({entries, columns}), *rank(context, {&key, 1}, rows),
                       rows)
      .rows(entries, index.size());
}

}  // namespace

bool looks_up_by_ranks(const Shape& table, const Shape& indices) {
  constexpr double bits_of_a_mark = 3 * 64, bits_of_an_entry = 12 * 64, margin = 2;
  const auto product = [](std::span<const std::int64_t> sizes) {
    double all = 1;
    for (const std::int64_t size : sizes) all *= static_cast<double>(size);
    return all;
  };
  const std::span<const std::int64_t> leading(table.begin(), table.end() - 2);
  const double size = product({&table.end()[-2], 1}), count = product(indices);
  const double entries = product(leading) * size, rows = entries + count;
  if (product(table) == 0 || count == 0 || rows > ring::most_permuted_rows ||
      (entries > size &&
       !std::equal(leading.begin(), leading.end(), indices.begin(), indices.end() - 1)))
    return false;
  return bits_of_a_mark * count * size > margin * rows *
                                             (bits_of_ranking(static_cast<std::int64_t>(rows)) *
                                                  growth_of(static_cast<std::int64_t>(entries)) +
                                              bits_of_an_entry * static_cast<double>(table.back()));
}

Value one_hot(const Context& context, const Value& labels, std::int64_t classes) {
  require_indices(context, 2 * classes, "one_hot");
  const Share given = labels.secret(context).share;
  const Share column = given.reshape({given.size(), 1});
  const char* complaint = "a label is outside its classes";
  require_domain(context, column, complaint);
  require_domain(context, whole(context, classes - 1) - column, complaint);
  return Secret{marks_of(context, column, classes), 0, 0, 2};
}

Value look_up(const Context& context, const Value& table, const Value& indices) {
  const std::int64_t size = table.shape().end()[-2];
  require(size > 0, "take: the axis has no elements to choose from");
  require_indices(context, 2 * size, "take");
  Shape shape = indices.shape();
  shape.push_back(size);
  const Share index = from_front(context, indices.secret(context), size);

  if (looks_up_by_ranks(table.shape(), indices.shape()))
    return look_up_by_ranks(context, table, index);
  const Secret rows = settle(context, table);
  const bool is_embedding = !table.is_public() && rows.home > 0 && table.shape().size() == 2 &&
                            size >= fewest_embeddings && table.shape()[1] >= fewest_features &&
                            growth_of(size) + 2 < context.narrowed_bits;
  if (is_embedding) return embed(context, table, index, shape);
  const Share marks = marks_of(context, index, size).reshape(shape);
  if (!table.is_public()) return rows.with(marked_rows(context, marks, rows.share));
  const RingTensor entries = encode(context, table.clear(), rows.scale, "a public table");
  return Secret{marks.linear([&](const RingTensor& part) {
                  return Bilinear::matmul()(part, convert_signed(entries, part.ring()));
                }),
                rows.home, rows.scale, width_of(context, table)};
}

}  // namespace tercet::ops
