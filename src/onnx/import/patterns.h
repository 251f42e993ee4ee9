#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "onnx/import/node.h"

namespace tercet::onnx {

/// Recognises functions that exporters spell out: GELU, SiLU, layer and RMS normalization, and 1 /
/// sqrt.
///
/// The nodes of a formula are imported one by one, like any others. Its last result is then
/// replaced by one instruction, and the plan drops the rest, which nothing uses.
class Patterns {
 public:
  struct Match {
    Tensor result;
    /// What was recognised.
    std::string_view name;
  };

  explicit Patterns(const Scope& scope);

  /// For a node that was just imported, with `result` as its output.
  std::optional<Match> match(const GraphNode& node, const Value& result) const;

 private:
  const Scope& scope_;
  /// By the name of its only output.
  std::map<std::string, const GraphNode*> makers_;
};

}  // namespace tercet::onnx
