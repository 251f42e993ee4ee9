#include "tables/formulas.h"

#include <algorithm>
#include <array>

#include "base/require.h"
#include "tables/arithmetic.h"
#include "tables/keys.h"
#include "tables/literals.h"
#include "tercet/encoding.h"
#include "tercet/table.h"

namespace tercet::tables {
namespace {

/// The operands of one formula, in the rows of its result.
struct Formula {
  StepId step;
  Relation& result;
  const std::vector<Argument>& arguments;
  /// For each argument that is no literal.
  std::vector<std::optional<Column>> columns;

  /// A literal takes the type that it has beside the argument `other`.
  Column operand(std::size_t index, std::size_t other, Use use) const {
    if (const std::optional<Column>& column = columns[index]) return *column;
    const auto& own = std::get<ClearColumn>(arguments[index]);
    const std::optional<Column>& beside = columns[other];
    return column_of(beside ? adapted(own, beside->type, use) : own);
  }
  Column x(Use use = Use::arithmetic) const { return operand(0, columns.size() > 1 ? 1 : 0, use); }
  Column y(Use use = Use::arithmetic) const { return operand(1, 0, use); }

  const ClearColumn& literal_at(std::size_t index, Kind kind, const char* what) const {
    const auto* own = std::get_if<ClearColumn>(&arguments[index]);
    require(own != nullptr && own->field.type.kind == kind && !is_missing(*own), "it takes {}",
            what);
    return *own;
  }
  std::int64_t whole_at(std::size_t index) const {
    return literal_at(index, Kind::integer, "a plain integer").values.to_vector<std::int64_t>()[0];
  }

  /// Checks that `is_bad` is false in every row that is in use and has a `present` value.
  void forbid(const std::string& failure, const Tensor& is_bad, const Mask& present) const {
    result.add_check(step, failure,
                     none_true(truths(both(both(result.valid, present), is_bad), result.capacity)));
  }

  /// For a result whose steps the guard tests, unless its bounds show that they pass.
  Column guarded(Column column) const {
    if (column.type.kind != Kind::text && !(largest_size(column.type) <= largest_safe_size)) {
      lose_bounds(result.exposures,
                  "the answer would show whether a number is too large; `clip` it first");
    }
    return column;
  }

  /// The same for bringing two operands to their common type.
  void guard_conversion(const Column& first, const Column& second) const {
    const ColumnType type = common_type(first.type, second.type);
    for (const Column* column : {&first, &second}) {
      ColumnType own = column->type;
      if (own.kind >= Kind::text || (own.kind == type.kind && own.scale == type.scale)) continue;
      const double factor = std::max(factor_between(own, type), 1.0);
      own.low *= factor;
      own.high *= factor;
      guarded({own, {}});
    }
  }
};

Column truth_column(const Tensor& bits, const Mask& present = {}) {
  ColumnType type = type_of(Kind::boolean);
  type.is_masked = present.has_value();
  return {type, {bits}, present, !present};
}

const Column& require_bools(const Column& x) {
  require(x.type.kind == Kind::boolean, "it takes bools, not a column of {}; compare it first",
          x.type.to_string().substr(0, 60));
  return x;
}

/// A category's own order counts, so a literal must be among the column's.
ColumnType type_to_compare(const Formula& f, const Column& x, const Column& y, bool orders) {
  const bool is_swapped = !f.columns[0].has_value();
  ColumnType type = is_swapped ? common_type(y.type, x.type) : common_type(x.type, y.type);
  require(!orders || type.kind != Kind::category ||
              type.categories == (is_swapped ? y : x).type.categories,
          "a category has an order only among those of its column");
  f.guard_conversion(x, y);
  return type;
}

Tensor precedes(const Column& x, const Column& y) {
  if (x.type.kind == Kind::boolean) return logical_and(logical_not(x.values()), y.values());
  const int words = x.type.kind == Kind::text ? count_words(x.type.length) : 1;
  Tensor is_less = less(x.parts[words - 1], y.parts[words - 1]);
  for (int word = words - 2; word >= 0; --word)
    is_less = less(x.parts[word], y.parts[word] + is_less);
  return is_less;
}

Tensor are_equal(const Column& x, const Column& y) {
  if (x.type.kind == Kind::boolean) return logical_not(logical_xor(x.values(), y.values()));
  const auto words = [](const Column& column) {
    if (column.type.kind != Kind::text) return column.parts;
    return packed(identity_keys({column.type, column.parts}));
  };
  return all_equal(words(x), words(y));
}

enum class Comparison { equal, not_equal, less, greater_equal, greater, less_equal };

template <Comparison Chosen>
Column compare(const Formula& f) {
  constexpr bool orders = Chosen > Comparison::not_equal,
                 negates = static_cast<int>(Chosen) % 2 == 1;
  const Column left = f.x(Use::comparison), right = f.y(Use::comparison);
  const ColumnType type = type_to_compare(f, left, right, orders);
  const Column x = converted(left, type), y = converted(right, type);
  Tensor holds = !orders                        ? are_equal(x, y)
                 : Chosen < Comparison::greater ? precedes(x, y)
                                                : precedes(y, x);
  const Mask present = both(x.present, y.present);
  if (Chosen == Comparison::not_equal && !type.is_masked)
    return truth_column(logical_not(only_where(present, holds)));
  if (negates) holds = logical_not(holds);
  return type.is_masked ? truth_column(holds, present) : truth_column(only_where(present, holds));
}

Column negation(const Column& x) {
  return truth_column(logical_not(require_bools(x).values()), x.present);
}

/// A missing value leaves the result missing, unless the other operand is false.
Column conjunction(const Column& x, const Column& y) {
  const Tensor holds =
      logical_and(cleaned(require_bools(x)).values(), cleaned(require_bools(y)).values());
  if (!x.present && !y.present) return truth_column(holds);
  const auto is_false = [](const Column& z) {
    return only_where(z.present, logical_not(z.values()));
  };
  return truth_column(holds, logical_or(holds, logical_or(is_false(x), is_false(y))));
}

Column chosen(const Tensor& condition, const Column& first, const Column& second,
              bool is_first_a_literal = false) {
  const ColumnType type = is_first_a_literal ? common_type(second.type, first.type)
                                             : common_type(first.type, second.type);
  const Column x = converted(first, type), y = converted(second, type);
  Column result{type, {}, {}, x.is_clean && y.is_clean};
  for (std::size_t i = 0; i < x.parts.size(); ++i)
    result.parts.push_back(where(condition, x.parts[i], y.parts[i]));
  if (x.present || y.present) {
    const Tensor yes = constant(Array::scalar(true));
    result.present = where(condition, x.present.value_or(yes), y.present.value_or(yes));
  }
  return result;
}

Column where_of(const Formula& f) {
  const Column x = f.operand(1, 2, Use::arithmetic), y = f.operand(2, 1, Use::arithmetic);
  const Tensor condition = cleaned(require_bools(f.operand(0, 0, Use::comparison))).values();
  f.guard_conversion(x, y);
  return chosen(condition, x, y, !f.columns[1]);
}

Column fill_of(const Formula& f) {
  Column x = f.x();
  const Column y = f.y();
  if (!x.present) return x;
  f.guard_conversion(x, y);
  return chosen(*x.present, {x.type, x.parts}, y);
}

/// As in pandas, 0 / 0 is missing. Any other division by zero would be infinite.
Column division_of(const Formula& f) {
  const Column x = as_number(f.x()), y = as_number(f.y());
  if (y.type.low == y.type.high && y.type.low != 0) return f.guarded(quotient_of(f.guarded(x), y));
  const Tensor is_zero = equal(y.values(), whole(0));
  const Mask present = both(x.present, y.present);
  f.forbid("a number other than zero is divided by zero",
           logical_and(is_zero, not_equal(x.values(), whole(0))), present);
  const Tensor counts =
      truths(both(both(f.result.valid, present), logical_not(is_zero)), f.result.capacity);
  Column quotient = quotient_of({x.type, {only_where(counts, x.values())}},
                                {y.type, {where(counts, y.values(), whole(1))}});
  quotient.present = counts;
  return quotient;
}

Column integers_of(const Formula& f) {
  Column x = as_number(f.x());
  require(x.type.kind == Kind::integer, "// and % take a column of integers");
  return f.guarded(x);
}

Column remainder_of(const Formula& f) {
  Column rest =
      difference_of(f.x(), product_of(floor_quotient_of(integers_of(f), f.whole_at(1)), f.y()));
  rest.type.low = 0;
  rest.type.high = static_cast<double>(f.whole_at(1) - 1);
  return rest;
}

Column round_of(const Formula& f) {
  const Column x = f.x();
  const auto places = static_cast<int>(std::clamp<std::int64_t>(f.whole_at(1), -1, 100));
  Column result = rounded(x, places);
  constexpr double largest_rounded = 0x1p61;
  if (x.type.kind != Kind::real || largest_size(result.type) < largest_rounded)
    return f.guarded(result);
  const double largest = largest_rounded / static_cast<double>(power_of_ten(places));
  f.forbid("a number is too large to be rounded to so many places",
           greater(abs(x.values()) * (1 / largest), whole(1)), x.present);
  result.type.high = largest_rounded * 2;
  result.type.low = -result.type.high;
  return result;
}

/// Integers are places among the categories. Any other value becomes missing.
Column category_of(const Formula& f) {
  std::vector<std::string> names;
  for (std::size_t i = 1; i < f.arguments.size(); ++i)
    names.push_back(texts_in(f.literal_at(i, Kind::text, "texts as categories").values)[0]);
  const Column x = f.operand(0, 0, Use::comparison);
  Tensor code = whole(0), matches = whole(0);
  if (x.type.kind == Kind::integer) {
    code = x.values();
    matches = logical_and(greater_equal(code, whole(0)), less(code, whole(std::ssize(names))));
  }
  for (std::size_t i = 0; x.type.kind != Kind::integer && i < names.size(); ++i) {
    const Column name = column_of(adapted(literal(names[i]), x.type, Use::comparison));
    const ColumnType type = common_type(x.type, name.type);
    const Tensor is_it = are_equal(converted(x, type), converted(name, type));
    code = code + is_it * static_cast<std::int64_t>(i);
    matches = matches + is_it;
  }
  const Tensor is_known = cast(matches, DType::boolean);
  return cleaned({category_type(names), {code}, both(x.present, is_known), false});
}

struct Function {
  std::string_view name;
  /// Negative for at least so many.
  int operands;
  Column (*compute)(const Formula&);
  std::string_view symbol = {};
};

template <Column (*Compute)(const Column&, const Column&)>
Column guarded_pair(const Formula& f) {
  const Column x = f.guarded(f.x()), y = f.guarded(f.y());
  return f.guarded(Compute(x, y));
}

template <Column (*Compute)(const Column&, const Column&)>
Column extreme_pair(const Formula& f) {
  const Column x = f.x(), y = f.y();
  f.guard_conversion(x, y);
  return Compute(x, y);
}

template <Column (*Compute)(const Column&)>
Column guarded_single(const Formula& f) {
  return Compute(f.guarded(f.x()));
}

constexpr auto functions = std::to_array<Function>({
    {"value", 1, [](const Formula& f) { return f.x(); }},
    {"add", 2, guarded_pair<sum_of>, "+"},
    {"subtract", 2, guarded_pair<difference_of>, "-"},
    {"multiply", 2, guarded_pair<product_of>, "*"},
    {"divide", 2, division_of, "/"},
    {"floor_divide", 2,
     [](const Formula& f) { return floor_quotient_of(integers_of(f), f.whole_at(1)); }, "//"},
    {"remainder", 2, remainder_of, "%"},
    {"equal", 2, compare<Comparison::equal>, "=="},
    {"not_equal", 2, compare<Comparison::not_equal>, "!="},
    {"less", 2, compare<Comparison::less>, "<"},
    {"less_equal", 2, compare<Comparison::less_equal>, "<="},
    {"greater", 2, compare<Comparison::greater>, ">"},
    {"greater_equal", 2, compare<Comparison::greater_equal>, ">="},
    {"and", 2, [](const Formula& f) { return conjunction(f.x(), f.y()); }, "&"},
    {"or", 2,
     [](const Formula& f) { return negation(conjunction(negation(f.x()), negation(f.y()))); }, "|"},
    {"not", 1, [](const Formula& f) { return negation(f.x()); }},
    {"is_missing", 1,
     [](const Formula& f) {
       return truth_column(logical_not(truths(f.x().present, f.result.capacity)));
     }},
    {"where", 3, where_of},
    {"fill", 2, fill_of},
    {"minimum", 2, extreme_pair<smaller_of>},
    {"maximum", 2, extreme_pair<larger_of>},
    {"abs", 1, guarded_single<size_of>},
    {"round", 2, round_of},
    {"real", 1,
     [](const Formula& f) {
       return f.x().type.kind == Kind::real ? f.x() : as_real(f.guarded(f.x()));
     }},
    {"category", -2, category_of},
    {"year", 1, guarded_single<year_of>},
    {"month", 1, guarded_single<month_of>},
    {"days", 1, guarded_single<days_of>},
});

/// With the rows of the columns among `arguments`, which are in use if any column's are.
Relation rows_for(StepId step, const std::vector<Argument>& arguments) {
  std::optional<Relation> result;
  for (const Argument& argument : arguments) {
    const auto* table = std::get_if<Relation>(&argument);
    if (table == nullptr) continue;
    if (!result || (result->is_scalar && !table->is_scalar)) {
      result = *table;
    } else if (table->moved_by == result->moved_by && table->filtered_by != result->filtered_by &&
               result->valid) {
      result->valid = table->valid ? Mask(logical_or(*result->valid, *table->valid)) : Mask();
      result->filtered_by = step;
      result->is_compact = !result->valid;
    }
  }
  if (result) return *result;
  Relation scalar = Relation().successor(step, 1);
  scalar.is_scalar = true;
  return scalar;
}

}  // namespace

Relation formula(StepId step, std::string_view function, const std::vector<Argument>& arguments) {
  const auto* found = std::ranges::find(functions, function, &Function::name);
  require(found != functions.end(), "a table has no function {:?}", function.substr(0, 40));
  require(found->operands < 0 ? std::ssize(arguments) >= -found->operands
                              : std::ssize(arguments) == found->operands,
          "{} does not take {} operand(s)", function, arguments.size());
  Relation result = rows_for(step, arguments);
  Formula f{step, result, arguments, {}};
  for (const Argument& argument : arguments) {
    const auto* table = std::get_if<Relation>(&argument);
    f.columns.push_back(table != nullptr ? std::optional(aligned(*table, result)) : std::nullopt);
  }
  try {
    Column column = moved(found->compute(f), [&](const Tensor& x) {
      return x.dims() == Dims{result.capacity} ? x : broadcast_to(x, {result.capacity});
    });
    column.identifies.clear();
    const std::string name = result.columns.empty() ? "value" : result.columns[0].first;
    result.columns = {{name, std::move(column)}};
  } catch (const Error& error) {
    fail(error.failure(), "{}: {}", function, error.what());
  }
  return result;
}

std::string_view symbol_of(std::string_view function) {
  const auto* found = std::ranges::find(functions, function, &Function::name);
  return found == functions.end() ? "" : found->symbol;
}

}  // namespace tercet::tables
