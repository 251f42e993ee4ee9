#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "onnx/file/graph.h"

namespace tercet::onnx {

/// An operator that the model defines itself, by a list of nodes.
struct Function {
  std::vector<std::string> inputs, outputs;
  /// What a call may give, by name. One without a default has no value.
  std::map<std::string, Attribute> attributes;
  std::vector<GraphNode> nodes;
};

/// By the `type` and `overload` of the nodes that call them.
using Functions = std::map<std::pair<std::string, std::string>, Function>;

/// Replaces each call by the function's nodes, whose names become CALL/NAME. Refuses a call that
/// does not suit its function, and an expansion beyond the limits in docs/limits.md.
void inline_functions(Graph& graph, const Functions& functions);

}  // namespace tercet::onnx
