#include "tables/query/json.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/require.h"
#include "tables/literals.h"
#include "tercet/encoding.h"

namespace tercet {

using Json = nlohmann::json;

// The library finds these by their types' namespaces.
static void to_json(Json& json, const ColumnType& type) { json = type.to_string(); }
static void from_json(const Json& json, ColumnType& type) {
  type = ColumnType::parse(json.get<std::string>());
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schema, fields, capacity, is_full, person, most_rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SortOrder, column, is_descending, has_missing_first)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MergeOptions, left_on, right_on, is_left_join, has_unique_left,
                                   has_unique_right, capacity, left_suffix, right_suffix)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Aggregate, name, function, column, quantile)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GroupOptions, keys, drops_missing_keys, is_sorted,
                                   has_all_groups, capacity, epsilon, smallest_group)

namespace tables {

static std::int64_t integer_in(const Json& json) {
  require(json.is_number_integer() && (!json.is_number_unsigned() ||
                                       std::in_range<std::int64_t>(json.get<std::uint64_t>())),
          "the query or schema is malformed: it has another value in place of a 64-bit integer");
  return json.get<std::int64_t>();
}

namespace steps {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Source, owner, name, schema)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Select, names, new_names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assign, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Head, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resize, capacity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sort, orders)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DropDuplicates, keys, keep)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Aggregates, aggregates, options)

static void to_json(Json& json, const Formula& x) {
  json = {{"function", x.function}, {"literals", Json::array()}};
  for (const std::optional<ClearColumn>& value : x.literals) {
    Json& entry = json["literals"].emplace_back();
    if (!value) continue;
    const Kind kind = value->field.type.kind;
    entry["type"] = value->field.type;
    entry["value"] = is_missing(*value)   ? Json()
                     : kind == Kind::text ? Json(texts_in(value->values).at(0))
                     : kind == Kind::real ? Json(value->values.to_vector<double>().at(0))
                                          : Json(value->values.to_vector<std::int64_t>().at(0));
  }
}

static void from_json(const Json& json, Formula& x) {
  json.at("function").get_to(x.function);
  for (const Json& entry : json.at("literals")) {
    std::optional<ClearColumn>& made = x.literals.emplace_back();
    if (entry.is_null()) continue;
    const auto type = entry.at("type").get<ColumnType>();
    const Json& value = entry.at("value");
    made = value.is_null()           ? literal({})
           : type.kind == Kind::text ? literal(value.get<std::string>())
           : type.kind == Kind::real ? literal(value.get<double>())
                                     : literal(integer_in(value));
    made->field.type = type;
  }
}

}  // namespace steps
namespace {

constexpr int query_version = 1, deepest_json = 16;
constexpr std::size_t longest_json = 16 << 20;
constexpr std::array<std::string_view, std::variant_size_v<Action>> action_names{
    "table",  "select", "assign",  "filter",          "formula", "concat", "head",
    "resize", "sort",   "shuffle", "drop_duplicates", "merge",   "isin",   "aggregate"};

template <std::size_t Index = 0>
Action action_from(const Json& json) {
  if constexpr (Index == action_names.size()) {
    refuse("the query has an unknown step; upgrade Tercet");
  } else {
    using Chosen = std::variant_alternative_t<Index, Action>;
    if (json.at("do").get<std::string>() != action_names[Index])
      return action_from<Index + 1>(json);
    if constexpr (std::is_empty_v<Chosen>) {
      return Chosen();
    } else {
      return json.get<Chosen>();
    }
  }
}

std::string dumped(const Json& json) try { return json.dump(); } catch (const Json::exception&) {
  refuse("a name or a text in the query is not UTF-8");
}

/// The library would turn any number into an integer, unchecked. `key` is the name of its place.
void require_integers(const Json& json, std::string_view key = "") {
  if (json.is_object()) {
    for (const auto& [name, value] : json.items()) require_integers(value, name);
  } else if (json.is_array()) {
    for (const Json& value : json) require_integers(value);
  } else if (json.is_number() && key != "quantile" && key != "epsilon" && key != "value") {
    integer_in(json);
  }
}

template <class Read>
auto parsed(std::string_view text, const Read& read) try {
  require(text.size() <= longest_json, "a query or a schema may have {} bytes", longest_json);
  const Json json =
      Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        require(depth <= deepest_json, "the query or schema is malformed");
        return true;
      });
  require_integers(json);
  return read(json);
} catch (const Json::exception&) {
  refuse("the query or schema is malformed");
}

}  // namespace

std::string query_to_json(const Query& query) {
  Json list = Json::array();
  for (const Step& step : query) {
    Json& entry = list.emplace_back();
    std::visit(
        [&]<class Chosen>(const Chosen& action) {
          if constexpr (!std::is_empty_v<Chosen>) entry = action;
        },
        step.action);
    entry["do"] = action_names.at(step.action.index());
    entry["of"] = step.operands;
  }
  return dumped({{"version", query_version}, {"steps", list}});
}

Query query_from_json(std::string_view text) {
  return parsed(text, [](const Json& json) {
    require(json.at("version") == query_version, "the query has a newer format; upgrade Tercet");
    require(json.at("steps").size() <= most_steps, "a query has at most {} steps", most_steps);
    Query query;
    for (const Json& entry : json.at("steps"))
      query.push_back({std::ssize(query) + 1, action_from(entry), entry.at("of")});
    return query;
  });
}

std::string schema_to_json(const Schema& schema) { return dumped(schema); }

Schema schema_from_json(std::string_view text) {
  Schema schema = parsed(text, [](const Json& json) { return json.get<Schema>(); });
  require_schema(schema);
  return schema;
}

}  // namespace tables
}  // namespace tercet
