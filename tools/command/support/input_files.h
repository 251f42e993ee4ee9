#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/array_files.h"
#include "support/named_values.h"
#include "tercet/plan.h"

namespace tercet::command {

/// The files that --input gives for some inputs, and the columns that each input takes.
class InputFiles {
 public:
  /// Who settles the order of named columns if no names are known.
  enum class Order { user, file };

  InputFiles() = default;
  /// `inputs` and `columns` are the values of `option` and of --columns. A table that is given with
  /// no name serves all inputs that are left. `notes` are a plan's, which may record columns and
  /// encodings.
  InputFiles(const NamedOption& option, const std::vector<std::string>& inputs,
             const std::vector<std::string>& columns,
             const std::map<std::string, std::string>& notes, Order order = Order::user);

  /// By input.
  const NamedValues& files() const { return files_; }
  void add(const std::string& input, const std::string& file);

  Shape shape(const std::string& input, const Shape& expected) const;
  /// Tells the user what was skipped.
  io::Loaded read(const std::string& input, DType dtype, const Dims& dims) const;

 private:
  io::Columns columns_of(const std::string& input) const;

  NamedValues files_;
  std::map<std::string, io::Columns> columns_;
  mutable std::set<std::string> remarks_;
  /// Of the inputs that have been read and whose first axis is open.
  mutable std::map<std::string, std::int64_t> rows_;
};

/// The names in a value of --columns.
io::Names columns_in(const std::string& line);

/// A line for each input whose columns `plan` names, indented and ended.
std::string describe_columns(const Plan& plan);

}  // namespace tercet::command
