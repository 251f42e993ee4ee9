#pragma once

#include <set>
#include <string>

#include "onnx/graph.h"

// What follows from how a graph uses its tensors, whatever their values are.

namespace tercet::onnx {

/// The tensors that serve only to tell Resize and Upsample which positions to sample.
std::set<std::string> find_scales(const Graph& graph);

}  // namespace tercet::onnx
