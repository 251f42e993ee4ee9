#pragma once

#include <string>
#include <vector>

#include "support/named_values.h"
#include "tercet/array.h"
#include "tercet/model.h"

namespace tercet::command {

/// A model whose symbolic dimensions have the sizes of its input files.
struct ModelFiles {
  Model model;
  /// The file of each input, by its name.
  NamedValues inputs;

  /// `inputs` are [NAME=]FILE. Refuses a pipe, since each file is read more than once.
  static ModelFiles open(const std::string& model, const std::vector<std::string>& inputs,
                         const ModelOptions& options = {});

  NamedArrays read_inputs() const;
};

}  // namespace tercet::command
