#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/require.h"
#include "onnx/node.h"
#include "tercet/functions.h"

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

inline std::optional<GateFunction> find_gate_function(std::string name) {
  using X = const Tensor&;
  static const auto table = std::to_array<GateFunction>({
      {"affine", [](X x, double a, double b) { return a * x + b; }, 2, 1.0F, 0.0F},
      {"elu",
       [](X x, double a, double) {
         const Tensor above = relu(x);
         return above + a * (exp(x - above) - 1);
       },
       1, 1.0F},
      {"hardsigmoid",
       [](X x, double a, double b) {
         return clamp(a * x + b, constant(Array::scalar(0)), constant(Array::scalar(1)));
       },
       2, 0.2F, 0.5F},
      {"leakyrelu",
       [](X x, double a, double) {
         const Tensor above = relu(x);
         return above + a * (x - above);
       },
       1, 0.01F},
      {"relu", [](X x, double, double) { return relu(x); }},
      {"scaledtanh", [](X x, double a, double b) { return a * tanh(b * x); }, 2},
      {"sigmoid", [](X x, double, double) { return sigmoid(x); }},
      {"softplus", [](X x, double, double) { return softplus(x); }},
      {"softsign", [](X x, double, double) { return x / (abs(x) + 1); }},
      {"tanh", [](X x, double, double) { return tanh(x); }},
      {"thresholdedrelu",
       [](X x, double a, double) {
         return where(greater(x, constant(Array::scalar(a))), x, constant(Array::scalar(0)));
       },
       1, 1.0F},
  });
  for (char& letter : name) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  const auto* found = std::ranges::find(table, name, &GateFunction::name);
  return found == table.end() ? std::nullopt : std::optional(*found);
}

/// Each function takes the next alpha and beta if it has a use for them, and while any are left.
inline std::vector<GateFunction> read_gate_functions(Node& node,
                                                     const std::vector<std::string>& usual) {
  const std::vector<std::string> names = node.texts("activations").value_or(usual);
  const std::vector<float> alphas = node.reals("activation_alpha").value_or(std::vector<float>{});
  const std::vector<float> betas = node.reals("activation_beta").value_or(std::vector<float>{});
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<GateFunction> functions;
  for (const std::string& name : names) {
    std::optional<GateFunction> function = find_gate_function(name);
    if (!function) {
      node.report(fmt::format("the activation {} is not supported", in_quotes(name)));
      continue;
    }
    if (function->parameters >= 1 && alpha != alphas.end()) function->alpha = *alpha++;
    if (function->parameters == 2 && beta != betas.end()) function->beta = *beta++;
    if (function->parameters == 2 && !(function->alpha && function->beta)) {
      node.report(fmt::format("the activation {} needs an alpha and a beta", in_quotes(name)));
    }
    functions.push_back(*function);
  }
  if (functions.size() == names.size() && (alpha != alphas.end() || beta != betas.end())) {
    node.report("activation_alpha or activation_beta has values that no activation takes");
  }
  return functions;
}

}  // namespace tercet::onnx
