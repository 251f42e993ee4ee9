#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "onnx/file/graph.h"

// What follows from how a graph uses its tensors, whatever their values are.

namespace tercet::onnx {

bool is_one_of(const GraphNode& node, std::initializer_list<std::string_view> types);

/// For looking ahead of a node's rule, which is what judges its attributes.
std::optional<std::int64_t> integer_attribute(const GraphNode& node, std::string_view name);

/// The tensors that serve only to tell Resize and Upsample which positions to sample.
std::set<std::string> find_scales(const Graph& graph);

/// Quantized tensors with their scales and zero points, and what those are moved or converted from.
std::set<std::string> find_quantized(const Graph& graph);

/// The results of Constant nodes that serve only as a choice of a Where or as a dividend.
std::set<std::string> find_formula_numbers(const Graph& graph);

/// What a node does with an attention mask that is one of its inputs.
enum class MaskUse {
  /// Nothing that keeps it a mask.
  none,
  /// It reads only the shape or the type.
  ignores,
  /// Less, Equal, IsInf and the like.
  compares,
  /// Softmax, LogSoftmax and Attention.
  normalizes,
  /// The result is masked at the same places: Add, Sub and Sum.
  shifts,
  /// Mul and Div.
  scales,
  /// Each element of the result is an element of an input, or a number of the node's own.
  copies,
};

MaskUse mask_use(const GraphNode& node, std::size_t input);

/// True if the node's result changes its sign with that input, or with all inputs of that kind.
bool passes_sign(const GraphNode& node, std::size_t input);

struct MaskPaths {
  /// The nodes that normalize, and those whose results reach one and otherwise only comparisons.
  std::set<const GraphNode*> nodes;
  /// The inputs through which those nodes would take a mask.
  std::set<std::string> entering;

  /// The Sub and Neg nodes whose results are among those, and which so make a mask of a large
  /// positive number in their last input.
  std::set<const GraphNode*> negating;
  /// The nodes whose results reach nothing but such an input.
  std::set<const GraphNode*> negated;
  /// The inputs through which both kinds would take such a number.
  std::set<std::string> entering_negated;
};

MaskPaths find_mask_paths(const Graph& graph);

}  // namespace tercet::onnx
