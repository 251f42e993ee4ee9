#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/import/node.h"
#include "tercet/tensor.h"

// The functions that the attribute `activations` of a recurrent operator can name.

namespace tercet::onnx {

struct GateFunction {
  /// In lower case.
  std::string_view name;
  Tensor (*formula)(const Tensor& x, double alpha, double beta);
  /// 1 if it takes an alpha, and 2 if it takes a beta too.
  int parameters = 0;
  std::optional<float> alpha = {}, beta = {};

  Tensor operator()(const Tensor& x) const {
    return formula(x, alpha.value_or(0), beta.value_or(0));
  }
  bool operator==(const GateFunction&) const = default;
};

/// Those that the node names, or else `usual`. Each takes the next alpha and beta if it has a use
/// for them, and while any are left.
std::vector<GateFunction> read_gate_functions(Node& node, const std::vector<std::string>& usual);

}  // namespace tercet::onnx
