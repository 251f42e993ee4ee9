#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "onnx/file/graph.h"
#include "tercet/array.h"

namespace tercet::onnx {

/// Tells the operands that belong to a model's architecture from those that it may have learned:
/// the constants of well-known formulas where those formulas are, and indices that only pick a
/// layout. Shapes, axes and the like are `Node::structure`. public_uses.cpp lists them all.
class PublicUses {
 public:
  explicit PublicUses(const Graph& graph);

  /// True if `numbers` may be known as that input of `node`.
  bool allow(const GraphNode& node, std::size_t input, const Array& numbers) const;

 private:
  using Nodes = std::set<const GraphNode*>;
  struct Formula {
    Nodes nodes;
    std::vector<double> constants;
  };

  bool allow_number(const GraphNode& node, std::size_t input, double number) const;
  bool is_epsilon(const GraphNode& node, double number) const;

  std::vector<Formula> formulas_;
  /// Those near a product of two computed tensors, and those on the way to a Softmax.
  Nodes attention_, masking_;
  /// What a root, a logarithm or a division takes, and what ReduceMean gives.
  std::set<std::string> not_zero_, means_;
};

/// Close enough for constants that are written with five digits.
bool is_close(double x, double y);

/// The constant of GELU that a float16 `number` is the rounding of, and otherwise `number`.
double intended_constant(double number, DType dtype);

}  // namespace tercet::onnx
