#pragma once

#include <map>
#include <string>

#include "onnx/import/node.h"

namespace tercet::onnx {

/// Has the owner join a secret factor with the one that follows it, as in x · 1e-6 / 3e-7. Fixed
/// point would round the first product away.
class FactorChains {
 public:
  explicit FactorChains(const Scope& scope) : scope_(scope) {}

  /// For a Mul or Div, before its rule runs. If it continues a chain, it is given the chain's first
  /// operand and the joint factor.
  void join(const GraphNode& source, Node& node);

 private:
  struct Product {
    Value operand, factor;
  };

  const Scope& scope_;
  /// By the name of the result.
  std::map<std::string, Product> products_;
};

}  // namespace tercet::onnx
