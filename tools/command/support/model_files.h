#pragma once

#include <string>
#include <vector>

#include "support/input_files.h"
#include "support/named_values.h"
#include "tercet/array.h"
#include "tercet/model.h"

namespace tercet::command {

/// A model whose symbolic dimensions have the sizes of its input files.
struct ModelFiles {
  Model model;
  /// The file of each input, by its name.
  NamedValues inputs;
  InputFiles reader;

  /// `inputs` and `columns` are the values of --input and --columns. Refuses a pipe, since each
  /// file is read more than once.
  static ModelFiles open(const std::string& model, const std::vector<std::string>& inputs,
                         const ModelOptions& options = {},
                         const std::vector<std::string>& columns = {});

  NamedArrays read_inputs() const;
};

/// `columns` are the values of --columns. A plan of the result publishes them.
Model with_columns(const Model& model, const std::vector<std::string>& columns);

}  // namespace tercet::command
