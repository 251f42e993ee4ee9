#pragma once

#include <string>
#include <vector>

#include "analysis/workloads.h"

namespace tercet::measure {

/// What `tercet bench` runs: a standard workload, or a user's model with its inputs.
struct Subject {
  std::string name;
  std::string title;
  Workload workload;
  /// The file that alice reads her weights from, if it is a model.
  std::string model = {};
};

Subject subject_of(const StandardWorkload& standard);

/// `inputs` and `columns` are as for `ModelFiles`. Refuses files in `written` that cannot be
/// written, or would replace the model or an input.
Subject subject_of(const std::string& model_file, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& columns,
                   const std::vector<std::string>& written);

}  // namespace tercet::measure
