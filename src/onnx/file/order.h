#pragma once

#include "onnx/file/graph.h"

namespace tercet::onnx {

/// Puts each node after those that make its inputs, and leaves a valid order as it is. Refuses a
/// cycle, and a name that is undefined or defined twice.
void sort_nodes(Graph& graph);

/// Drops the nodes that no output depends on. They must be sorted.
void drop_unneeded_nodes(Graph& graph);

}  // namespace tercet::onnx
