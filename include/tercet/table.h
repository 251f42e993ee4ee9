#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tercet/export.h"
#include "tercet/plan.h"
#include "tercet/schema.h"
#include "tercet/session.h"
#include "tercet/tensor.h"

// Tables on shares. Names and meanings follow pandas, and docs/tables.md has the differences.

namespace tercet {

struct TableOptions {
  /// 0 stands for the table's own number of rows, which is then public.
  std::int64_t capacity = 0;
  /// As in `Schema`.
  std::string person = {};
  std::int64_t most_rows = 1;
  /// As for `Session::share`.
  std::string owner = {};
};

struct SortOrder {
  std::string column;
  bool is_descending = false;
  bool has_missing_first = false;
};

struct MergeOptions {
  std::vector<std::string> left_on;
  /// By default the same names, whose columns then appear once.
  std::vector<std::string> right_on = {};
  /// Otherwise it is an inner join.
  bool is_left_join = false;
  /// Checked on shares. Unique right keys halve the cost.
  bool has_unique_left = false, has_unique_right = false;
  /// Of the result, if the right keys may repeat. By default it holds any result in which one
  /// side's keys do not.
  std::int64_t capacity = 0;
  std::string left_suffix = "_x", right_suffix = "_y";
};

struct Aggregate {
  /// Of the result's column.
  std::string name;
  /// "size", "count", "sum", "mean", "var", "std", "min", "max" or "quantile".
  std::string function;
  /// Ignored for "size".
  std::string column = {};
  double quantile = 0.5;
};

struct GroupOptions {
  /// With none, the whole table is one group.
  std::vector<std::string> keys = {};
  bool drops_missing_keys = true;
  /// Otherwise groups are in the order of their first rows.
  bool is_sorted = true;
  /// Every value that the keys' types allow gets a group, also one without rows.
  bool has_all_groups = false;
  /// The most groups. By default there is room for any number.
  std::int64_t capacity = 0;
  /// Unless it is 0, the result is ε-differentially private for each table that names its person.
  /// It then has all groups, and only sizes, counts, sums and means.
  double epsilon = 0;
  /// Groups of fewer rows are left out.
  std::int64_t smallest_group = 0;
};

/// A table that a worker publishes.
struct PublishedTable {
  std::string worker, name, version, description;
  std::vector<std::string> tags;
  Schema schema;
  /// What its owner's policy demands. Each is 0 if it does not.
  double epsilon = 0, epsilon_left = 0;
  std::int64_t smallest_group = 0;
};

/// Secret rows under a public schema. It is immutable and cheap to copy. Operations are recorded,
/// and only the columns that a result needs are ever computed.
///
/// A table of one column serves as a column. Columns can be combined if they come from one table
/// by selections, filters and formulas.
class TERCET_API Table {
 public:
  /// A column, or one value as a column of one row.
  struct Operand;
  enum class Keep { first, last, none };

  static Table share(Session& session, const ClearTable& rows, const TableOptions& options = {});
  /// The published tables that have each of `words` as a tag, or in their name or description.
  static std::vector<PublishedTable> search(Session& session,
                                            const std::vector<std::string>& words = {});
  static Table published(Session& session, const std::string& worker, const std::string& name);

  Schema schema() const;
  /// The steps that lead to it, as `tercet inspect` shows them.
  std::string describe() const;

  /// With `new_names` they are also renamed.
  Table select(const std::vector<std::string>& names,
               const std::vector<std::string>& new_names = {}) const;
  Table operator[](const std::string& name) const { return select({name}); }
  /// Adds or replaces a column.
  Table assign(const std::string& name, const Operand& column) const;
  /// Keeps the rows where `condition` is true. The capacity stays.
  Table filter(const Table& condition) const;
  /// A column that is worked out row by row. docs/tables.md lists the functions.
  static Table formula(std::string_view function, const std::vector<Operand>& operands);

  static Table concat(const std::vector<Table>& tables);
  Table head(std::int64_t count) const;
  /// With a smaller capacity, which makes later steps cheaper. More rows than that are an error.
  Table resize(std::int64_t capacity) const;
  /// Stable.
  Table sort(const std::vector<SortOrder>& keys) const;
  /// In a uniform order that no role knows.
  Table shuffle() const;
  Table drop_duplicates(const std::vector<std::string>& keys, Keep keep = Keep::first) const;
  /// As in pandas, missing keys match each other.
  Table merge(const Table& right, const MergeOptions& options) const;
  /// Of one column: whether each value is in the column `values`.
  Table isin(const Table& values) const;
  /// The keys, and then the aggregates. Without keys it has one row, and its columns combine with
  /// those of any table.
  Table aggregate(const std::vector<Aggregate>& aggregates, const GroupOptions& options = {}) const;

  /// Computes it, and opens it to this client if the owners' policies allow. Published tables need
  /// their owners' approval of `propose`, unless the client is among their readers.
  ClearTable reveal() const;
  /// The query as a plan whose outputs go to `recipient`, for `tercet cost`.
  Plan plan(const std::string& recipient) const;
  /// The same for this client, tied to the workers' data. Its SHA-256 is what owners approve.
  Plan propose() const;
  /// From the outputs of such a plan. Nothing if it is no query.
  static std::optional<ClearTable> result_of(const Plan& plan, const NamedArrays& outputs);

  /// The numbers as [capacity, columns], in float64, and a bool for each row that is in use. Other
  /// rows are zeros. The guard fails for a missing value, and unless `may_pad`, for such a row.
  std::pair<Tensor, Tensor> to_tensor(bool may_pad = false) const;
  /// False if it derives from published data, and so is computed only by a plan.
  bool is_in_session() const;
  /// For such a table: a plan with the two results of `to_tensor`, to apply inside another plan.
  Plan tensor_plan(bool may_pad = false) const;

 private:
  friend struct TableAccess;
  struct State;
  explicit Table(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// One value, as a column of one row.
TERCET_API ClearColumn
literal(std::variant<std::monostate, bool, std::int64_t, double, std::string> value);

struct Table::Operand {
  Operand(Table column) : value(std::move(column)) {}
  Operand(ClearColumn one_row) : value(std::move(one_row)) {}
  Operand(bool truth) : value(literal(truth)) {}
  Operand(std::integral auto number) : value(literal(static_cast<std::int64_t>(number))) {}
  Operand(double number) : value(literal(number)) {}
  /// Beside a date or a time it is read as one, from the form 2024-01-31 12:00.
  Operand(const char* text) : value(literal(std::string(text))) {}

  std::variant<Table, ClearColumn> value;
};

template <class X, class Y>
concept HasTable = (std::same_as<X, Table> || std::same_as<Y, Table>)&&std::convertible_to<
    const X&, Table::Operand>&& std::convertible_to<const Y&, Table::Operand>;

#define TERCET_TABLE_OPERATOR(symbol, function)                           \
  template <class X, class Y>                                             \
  requires HasTable<X, Y> Table operator symbol(const X& x, const Y& y) { \
    return Table::formula(function, {x, y});                              \
  }
TERCET_TABLE_OPERATOR(+, "add")
TERCET_TABLE_OPERATOR(-, "subtract")
TERCET_TABLE_OPERATOR(*, "multiply")
TERCET_TABLE_OPERATOR(/, "divide")
TERCET_TABLE_OPERATOR(<, "less")
TERCET_TABLE_OPERATOR(<=, "less_equal")
TERCET_TABLE_OPERATOR(>, "greater")
TERCET_TABLE_OPERATOR(>=, "greater_equal")
TERCET_TABLE_OPERATOR(==, "equal")
TERCET_TABLE_OPERATOR(!=, "not_equal")
TERCET_TABLE_OPERATOR(&, "and")
TERCET_TABLE_OPERATOR(|, "or")
#undef TERCET_TABLE_OPERATOR

}  // namespace tercet
