#include "support/input_files.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/require.h"
#include "support/console.h"
#include "support/model_plan.h"

namespace tercet::command {
namespace {

/// Calls `read`, and adds the input's name to its failure.
template <class Read>
auto for_input(const std::string& name, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.failure(), "input \"{}\": {}", name, error.what());
  }
}

bool is_for(const std::string& argument, const std::string& name) {
  return argument.starts_with(name + '=');
}

/// The inputs that one table without a name is left for, if there are several.
std::vector<std::string> sharing_a_table(const NamedOption& option,
                                         const std::vector<std::string>& arguments) {
  std::vector<std::string> left = option.names, unnamed;
  for (const std::string& argument : arguments) {
    const auto is_named = [&](const std::string& name) { return is_for(argument, name); };
    if (std::erase_if(left, is_named) == 0) unnamed.push_back(argument);
  }
  if (left.size() < 2 || unnamed.size() != 1 || !io::names_table(unnamed[0])) left.clear();
  return left;
}

io::Names wanted_by(const io::Columns& columns) {
  if (!columns.chosen.empty()) return columns.chosen;
  return columns.recorded.empty() ? io::Names{columns.input} : columns.recorded;
}

}  // namespace

InputFiles::InputFiles(const NamedOption& option, const std::vector<std::string>& inputs,
                       const std::vector<std::string>& columns,
                       const std::map<std::string, std::string>& notes, Order order) {
  const std::vector<std::string> sharing = sharing_a_table(option, inputs);
  files_ = sharing.empty() ? option.all_files(inputs) : option.with_default(inputs, "");

  NamedOption choice{"--columns", "input from a table", {}};
  for (const auto& [name, file] : files_) {
    columns_[name] = {.input = name,
                      .may_follow_file = order == Order::file,
                      .encoding = noted_encoding(notes, input_encoding_note + name)};
    if (!io::names_table(file)) continue;
    columns_[name].recorded = io::recorded_columns(notes, name);
    choice.names.push_back(name);
  }
  for (const auto& [name, line] : choice.files(columns)) columns_[name].chosen = columns_in(line);
  for (const std::string& name : sharing) columns_[name].chosen = wanted_by(columns_[name]);

  std::map<std::string, io::Names> wanted;  // by file
  std::map<std::string, int> readers;
  for (const auto& [name, file] : files_) {
    for (const std::string& column : wanted_by(columns_[name])) wanted[file].push_back(column);
    ++readers[file];
  }
  for (const auto& [name, file] : files_) {
    if (readers[file] > 1) columns_[name].taken_elsewhere = wanted[file];
  }
}

void InputFiles::add(const std::string& input, const std::string& file) {
  files_[input] = file;
  columns_[input] = {};
}

io::Columns InputFiles::columns_of(const std::string& input) const {
  io::Columns columns = columns_.at(input);
  for (const auto& [other, rows] : rows_) {
    if (other != input) columns.rows_elsewhere = rows;
  }
  return columns;
}

Shape InputFiles::shape(const std::string& input, const Shape& expected) const {
  Shape shape = for_input(
      input, [&] { return io::read_shape(files_.at(input), expected, columns_of(input)); });
  if (!shape.empty() && !expected.empty() && expected[0] == io::any_size) rows_[input] = shape[0];
  return shape;
}

io::Loaded InputFiles::read(const std::string& input, DType dtype, const Dims& dims) const {
  io::Loaded loaded = for_input(
      input, [&] { return io::read_input(files_.at(input), dtype, dims, columns_of(input)); });
  const Shape& shape = loaded.values.shape();
  if (!shape.empty() && !dims.empty() && dims[0].batched()) rows_[input] = shape[0];
  if (!loaded.remark.empty() && remarks_.insert(loaded.remark).second) print_message(loaded.remark);
  return loaded;
}

io::Names columns_in(const std::string& line) try {
  return io::parse_names(line);
} catch (const Error& error) {
  refuse("--columns {}: {}", line, error.what());
}

std::string describe_columns(const Plan& plan) {
  std::string text;
  for (const Plan::Input& input : plan.inputs()) {
    const io::Names names = io::recorded_columns(plan.notes(), input.name);
    if (!names.empty())
      text += fmt::format("  {} has the columns {}\n", shown(input.name), io::listed(names));
  }
  return text;
}

}  // namespace tercet::command
