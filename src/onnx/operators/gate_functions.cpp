#include "onnx/operators/gate_functions.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/require.h"
#include "tercet/functions.h"

namespace tercet::onnx {
namespace {

Tensor scalar(double value) { return constant(Array::scalar(value)); }

Tensor affine(const Tensor& x, double alpha, double beta) { return alpha * x + beta; }

Tensor elu(const Tensor& x, double alpha, double) {
  const Tensor above = relu(x);
  return above + alpha * (exp(x - above) - 1);
}

Tensor hard_sigmoid_gate(const Tensor& x, double alpha, double beta) {
  return clamp(affine(x, alpha, beta), scalar(0), scalar(1));
}

Tensor leaky_relu(const Tensor& x, double alpha, double) {
  const Tensor above = relu(x);
  return above + alpha * (x - above);
}

Tensor scaled_tanh(const Tensor& x, double alpha, double beta) { return alpha * tanh(beta * x); }

Tensor softsign(const Tensor& x, double, double) { return x / (abs(x) + 1); }

Tensor thresholded_relu(const Tensor& x, double alpha, double) {
  return where(greater(x, scalar(alpha)), x, scalar(0));
}

template <Tensor (*Function)(const Tensor&)>
Tensor simply(const Tensor& x, double, double) {
  return Function(x);
}

constexpr auto gate_functions = std::to_array<GateFunction>({
    {"affine", affine, 2, 1.0F, 0.0F},
    {"elu", elu, 1, 1.0F},
    {"hardsigmoid", hard_sigmoid_gate, 2, 0.2F, 0.5F},
    {"leakyrelu", leaky_relu, 1, 0.01F},
    {"relu", simply<tercet::relu>},
    {"scaledtanh", scaled_tanh, 2},
    {"sigmoid", simply<tercet::sigmoid>},
    {"softplus", simply<tercet::softplus>},
    {"softsign", softsign},
    {"tanh", simply<tercet::tanh>},
    {"thresholdedrelu", thresholded_relu, 1, 1.0F},
});

std::optional<GateFunction> find_gate_function(std::string name) {
  for (char& letter : name) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  const auto* found = std::ranges::find(gate_functions, name, &GateFunction::name);
  return found == gate_functions.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

std::vector<GateFunction> read_gate_functions(Node& node, const std::vector<std::string>& usual) {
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
