// Tables.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "binding.h"

namespace tercet::python {
namespace {

using Name = const std::string&;
using Names = const std::vector<std::string>&;
using Count = std::int64_t;

void bind_schemas(nb::module_& module) {
  nb::class_<ColumnType>(module, "ColumnType")
      .def_static("parse", ColumnType::parse)
      .def("__str__", &ColumnType::to_string)
      .def_prop_ro("kind", [](const ColumnType& x) { return static_cast<int>(x.kind); })
      .def_ro("is_nullable", &ColumnType::is_nullable)
      .def_ro("is_masked", &ColumnType::is_masked)
      .def_ro("scale", &ColumnType::scale)
      .def_ro("was_real", &ColumnType::was_real)
      .def_ro("categories", &ColumnType::categories);
  nb::class_<Field>(module, "Field")
      .def(nb::init<std::string, ColumnType>())
      .def_ro("name", &Field::name)
      .def_ro("type", &Field::type);
  nb::class_<Schema>(module, "Schema")
      .def_ro("fields", &Schema::fields)
      .def_ro("capacity", &Schema::capacity)
      .def_ro("is_full", &Schema::is_full)
      .def_ro("person", &Schema::person)
      .def_ro("most_rows", &Schema::most_rows);
  nb::class_<ClearColumn>(module, "ClearColumn")
      .def(nb::init<Field, Array, Array>())
      .def_ro("field", &ClearColumn::field)
      .def_ro("values", &ClearColumn::values)
      .def_ro("is_present", &ClearColumn::is_present);
  nb::class_<PublishedTable>(module, "PublishedTable")
      .def_ro("worker", &PublishedTable::worker)
      .def_ro("name", &PublishedTable::name)
      .def_ro("version", &PublishedTable::version)
      .def_ro("description", &PublishedTable::description)
      .def_ro("tags", &PublishedTable::tags)
      .def_ro("schema", &PublishedTable::schema)
      .def_ro("epsilon", &PublishedTable::epsilon)
      .def_ro("epsilon_left", &PublishedTable::epsilon_left)
      .def_ro("smallest_group", &PublishedTable::smallest_group);
  module.def("read_table", read_table, released);
}

void bind_options(nb::module_& module) {
  using List = std::vector<std::string>;
  nb::class_<TableOptions>(module, "TableOptions")
      .def(nb::init<Count, std::string, Count, std::string>());
  nb::class_<SortOrder>(module, "SortOrder").def(nb::init<std::string, bool, bool>());
  nb::class_<MergeOptions>(module, "MergeOptions")
      .def(nb::init<List, List, bool, bool, bool, Count, std::string, std::string>());
  nb::class_<Aggregate>(module, "Aggregate")
      .def(nb::init<std::string, std::string, std::string, double>());
  nb::class_<GroupOptions>(module, "GroupOptions")
      .def(nb::init<List, bool, bool, bool, Count, double, Count>());
}

}  // namespace

void bind_tables(nb::module_& module) {
  using Operand = std::variant<ClearColumn, Table>;
  bind_schemas(module);
  bind_options(module);
  nb::class_<Table>(module, "Table")
      .def_static("share", Table::share, released)
      .def_static("search", Table::search, released)
      .def_static("published", Table::published, released)
      .def_static("concat", Table::concat, released)
      .def_static("result_of", Table::result_of, released)
      .def_static(
          "formula",
          [](Name function, const std::vector<Operand>& given) {
            std::vector<Table::Operand> operands;
            for (const Operand& operand : given)
              std::visit([&](const auto& x) { operands.emplace_back(x); }, operand);
            return Table::formula(function, operands);
          },
          released)
      .def("schema", &Table::schema)
      .def("describe", &Table::describe, released)
      .def("select", &Table::select, released)
      .def(
          "assign",
          [](const Table& x, Name name, const Table& column) { return x.assign(name, column); },
          released)
      .def("filter", &Table::filter, released)
      .def("head", &Table::head, released)
      .def("resize", &Table::resize, released)
      .def("sort", &Table::sort, released)
      .def("shuffle", &Table::shuffle, released)
      .def(
          "drop_duplicates",
          [](const Table& x, Names keys, int keep) {
            return x.drop_duplicates(keys, static_cast<Table::Keep>(keep));
          },
          released)
      .def("merge", &Table::merge, released)
      .def("isin", &Table::isin, released)
      .def("aggregate", &Table::aggregate, released)
      .def("reveal", &Table::reveal, released)
      .def("plan", &Table::plan, released)
      .def("propose", &Table::propose, released)
      .def("is_in_session", &Table::is_in_session)
      .def("to_tensor", &Table::to_tensor, released)
      .def("tensor_plan", &Table::tensor_plan, released);
}

}  // namespace tercet::python
