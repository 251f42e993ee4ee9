#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "onnx/import/node.h"

namespace tercet::onnx {

/// Decision trees as a file has them, whichever operator it uses.
struct Forest {
  /// In the order of TreeEnsemble's `nodes_modes`.
  enum class Test { less_equal, less, greater_equal, greater, equal, not_equal, member, leaf };

  struct Vertex {
    Test test = Test::leaf;
    std::int64_t feature = 0;
    /// The threshold, or the members.
    std::vector<double> values = {};
    bool is_missing_true = false;
    std::size_t if_true = 0, if_false = 0;
    /// Of a leaf: what it adds to which score.
    std::vector<std::pair<std::int64_t, double>> weights = {};
  };

  std::vector<Vertex> vertices;
  std::vector<std::size_t> roots;
  /// One for each score.
  std::vector<double> base_values;
};

/// Reads the attributes of the two older operators. `leaves` is "class" or "target".
Forest read_listed_forest(Node& node, const std::string& leaves, std::int64_t scores);
/// Reads those of TreeEnsemble.
Forest read_indexed_forest(Node& node, std::int64_t scores);

}  // namespace tercet::onnx
