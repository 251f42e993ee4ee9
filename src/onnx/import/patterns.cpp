#include "onnx/import/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <set>

#include "onnx/fold/axes.h"
#include "onnx/fold/elementwise.h"
#include "tercet/functions.h"

namespace tercet::onnx {
namespace {

/// No formula here is nested more deeply.
constexpr int deepest = 6;

/// Coefficients, from the constant one up.
using Cubic = std::array<double, 4>;

/// Close enough for constants that are written with five digits.
bool are_close(const Cubic& x, const Cubic& y) {
  return std::ranges::equal(x, y, [](double a, double b) { return is_close(a, b); });
}

Cubic scaled(Cubic x, double factor) {
  for (double& coefficient : x) coefficient *= factor;
  return x;
}

Cubic sum_of(Cubic x, const Cubic& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += y[i];
  return x;
}

std::optional<Cubic> product_of(const Cubic& x, const Cubic& y) {
  Cubic result{};
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t k = 0; k < y.size(); ++k) {
      if (x[i] == 0 || y[k] == 0) continue;
      if (i + k >= result.size()) return std::nullopt;
      result[i + k] += x[i] * y[k];
    }
  }
  return result;
}

/// Looks back from one node. Every node that it meets has been imported without a problem.
class Matcher {
 public:
  Matcher(const Scope& scope, const std::map<std::string, const GraphNode*>& makers)
      : scope_(scope), makers_(makers) {}

  std::optional<Patterns::Match> gated(const GraphNode& root) const {
    Factors factors;
    collect(root, factors, 0);
    if (factors.names.size() != 2) return std::nullopt;
    for (const std::size_t first : {0, 1}) {
      const std::string& x = factors.names[first];
      const std::string& gate = factors.names[1 - first];
      const std::optional<Tensor> operand = computed(x);
      if (!operand) continue;
      const GraphNode* logistic = inner(gate, "Sigmoid");
      if (logistic != nullptr && logistic->inputs[0] == x && is_close(factors.coefficient, 1)) {
        return {{silu(*operand), "SiLU"}};
      }
      if (const std::optional<Gelu> formula = gelu_formula(x, gate, factors.coefficient)) {
        return {{gelu(*operand, *formula), "Gelu"}};
      }
    }
    return std::nullopt;
  }

  std::optional<Patterns::Match> inverse_root(const GraphNode& root) const {
    const std::optional<Tensor> x = computed(under_inverse_root(&root));
    if (!x) return std::nullopt;
    return {{rsqrt(*x), "Rsqrt"}};
  }

  /// x / sqrt(mean(x²) + epsilon), where x may be another tensor less its mean.
  std::optional<Patterns::Match> normalized(const GraphNode& root) const {
    if (root.type == "Div") {
      const GraphNode* deviation = inner(root.inputs[1], "Sqrt");
      if (deviation == nullptr) return std::nullopt;
      return normalized(root, root.inputs[0], deviation->inputs[0]);
    }
    for (std::size_t first = 0; root.type == "Mul" && first < 2; ++first) {
      const std::string variance = under_inverse_root(inner(root.inputs[1 - first]));
      if (!variance.empty()) return normalized(root, root.inputs[first], variance);
    }
    return std::nullopt;
  }

 private:
  struct Factors {
    double coefficient = 1;
    std::vector<std::string> names;
  };

  std::optional<Value> value(const std::string& name) const {
    const auto found = scope_.values.find(name);
    return found == scope_.values.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<double> scalar(const std::string& name) const {
    const std::optional<Value> x = value(name);
    const std::optional<double> number = x ? public_number(*x) : std::nullopt;
    if (!number || scope_.is_for_stored_plan()) return number;
    return intended_constant(*number, x->dtype());
  }

  std::optional<Tensor> computed(const std::string& name) const {
    const std::optional<Value> x = value(name);
    if (!x || x->known() || x->repeated() || x->factored() || !is_real(*x)) return std::nullopt;
    return x->tensor();
  }

  /// The node that makes `name`, if it is of that type. No type stands for any.
  const GraphNode* maker(const std::string& name, std::string_view type = "") const {
    const auto found = makers_.find(name);
    if (found == makers_.end() || !computed(name)) return nullptr;
    return type.empty() || found->second->type == type ? found->second : nullptr;
  }

  /// The same, if `name` has only one use.
  const GraphNode* inner(const std::string& name, std::string_view type = "") const {
    return scope_.has_one_use(name) ? maker(name, type) : nullptr;
  }

  bool is_used_only_by(const std::string& name, const std::set<const GraphNode*>& nodes) const {
    const auto [first, last] = scope_.users.equal_range(name);
    return std::all_of(first, last, [&](const auto& use) { return nodes.contains(use.second); });
  }

  void collect(const GraphNode& node, Factors& factors, int depth) const {
    const std::optional<double> divisor =
        node.type == "Div" ? scalar(node.inputs[1]) : std::nullopt;
    if (node.type != "Mul" && !divisor) return factors.names.push_back(node.outputs[0]);
    factors.coefficient /= divisor.value_or(1);
    for (const std::string& name : std::span(node.inputs).first(divisor ? 1 : 2)) {
      if (const std::optional<double> factor = scalar(name)) {
        factors.coefficient *= *factor;
      } else if (const GraphNode* source = depth < deepest ? inner(name) : nullptr) {
        collect(*source, factors, depth + 1);
      } else {
        factors.names.push_back(name);
      }
    }
  }

  /// `name` as a polynomial in `variable`. If that is empty, it is set to the one that is met.
  std::optional<Cubic> expand(const std::string& name, std::string& variable, int depth = 0) const {
    if (const std::optional<double> constant = scalar(name)) return Cubic{*constant};
    const GraphNode* node = depth < deepest ? inner(name) : nullptr;
    const std::string_view type = node == nullptr ? "" : std::string_view(node->type);
    if (type != "Add" && type != "Sub" && type != "Mul" && type != "Div" && type != "Pow" &&
        type != "Neg") {
      if (variable.empty()) variable = name;
      return variable == name ? std::optional(Cubic{0, 1}) : std::nullopt;
    }
    const std::optional<Cubic> x = expand(node->inputs[0], variable, depth + 1);
    if (!x) return std::nullopt;
    if (type == "Neg") return scaled(*x, -1);
    if (type == "Div" || type == "Pow") {
      const std::optional<double> constant = scalar(node->inputs[1]);
      if (!constant) return std::nullopt;
      if (type == "Div") return scaled(*x, 1 / *constant);
      const std::optional<Cubic> square = product_of(*x, *x);
      if (square && *constant == 3) return product_of(*square, *x);
      return *constant == 2 ? square : std::nullopt;
    }
    const std::optional<Cubic> y = expand(node->inputs[1], variable, depth + 1);
    if (!y) return std::nullopt;
    if (type == "Mul") return product_of(*x, *y);
    return sum_of(*x, scaled(*y, type == "Sub" ? -1 : 1));
  }

  /// If coefficient · gate is (1 + erf(...)) / 2 or (1 + tanh(...)) / 2, with GELU's argument.
  std::optional<Gelu> gelu_formula(std::string x, const std::string& gate,
                                   double coefficient) const {
    std::string curve;
    const std::optional<Cubic> outer = expand(gate, curve);
    const GraphNode* node = inner(curve);
    if (!outer || node == nullptr || (node->type != "Erf" && node->type != "Tanh"))
      return std::nullopt;
    const std::optional<Cubic> argument = expand(node->inputs[0], x);
    if (!argument) return std::nullopt;
    // Both curves are odd, and TensorFlow writes 1 - erf(-x / √2).
    const double side = (*argument)[1] < 0 ? -1 : 1;
    const double slope = std::sqrt(2 / std::numbers::pi);
    const bool is_erf = node->type == "Erf";
    const Cubic wanted =
        is_erf ? Cubic{0, 1 / std::numbers::sqrt2} : Cubic{0, slope, 0, 0.044715 * slope};
    if (!are_close(scaled(*outer, coefficient), {0.5, side / 2}) ||
        !are_close(scaled(*argument, side), wanted)) {
      return std::nullopt;
    }
    return is_erf ? Gelu::erf : Gelu::tanh;
  }

  /// The x of 1 / sqrt(x), or nothing.
  std::string under_inverse_root(const GraphNode* node) const {
    if (node == nullptr) return "";
    const bool inverts =
        node->type == "Reciprocal" || (node->type == "Div" && scalar(node->inputs[0]) == 1);
    const GraphNode* root =
        inverts ? inner(node->inputs[node->type == "Div" ? 1 : 0], "Sqrt") : nullptr;
    return root == nullptr ? "" : root->inputs[0];
  }

  /// The axes that a ReduceMean shrinks to size 1. None if it drops them, or unless they are fixed
  /// and side by side, as `layer_norm` needs them.
  Axes axes_of(const GraphNode& mean) const {
    const std::optional<Tensor> x = computed(mean.inputs[0]);
    const std::optional<Tensor> result = computed(mean.outputs[0]);
    Axes axes;
    if (!x || !result || x->rank() != result->rank()) return axes;
    for (int axis = 0; axis < x->rank(); ++axis) {
      if (x->dims()[axis] == result->dims()[axis]) continue;
      if (x->dims()[axis].batched() || (!axes.empty() && axes.back() + 1 != axis)) return {};
      axes.push_back(axis);
    }
    return axes;
  }

  /// `padded` is the mean of the squares plus epsilon.
  std::optional<Patterns::Match> normalized(const GraphNode& root, const std::string& dividend,
                                            const std::string& padded) const {
    const GraphNode* sum = inner(padded, "Add");
    if (sum == nullptr) return std::nullopt;
    const std::size_t first = scalar(sum->inputs[0]) ? 1 : 0;
    const double epsilon = scalar(sum->inputs[1 - first]).value_or(-1);
    const GraphNode* variance = inner(sum->inputs[first], "ReduceMean");
    const GraphNode* square = variance == nullptr ? nullptr : inner(variance->inputs[0]);
    if (square == nullptr || !(epsilon >= 0 && epsilon <= 1)) return std::nullopt;
    const bool squares = square->type == "Pow"
                             ? scalar(square->inputs[1]) == 2
                             : square->type == "Mul" && square->inputs[0] == square->inputs[1];
    const Axes axes = axes_of(*variance);
    if (!squares || axes.empty()) return std::nullopt;
    if (const std::optional<Tensor> x = uncentered(root, dividend, *square, axes))
      return {{layer_norm(*x, axes, epsilon), "LayerNormalization"}};
    const std::optional<Tensor> x = computed(dividend);
    if (!x || square->inputs[0] != dividend || scope_.is_for_stored_plan()) return std::nullopt;
    return {{rms_norm(*x, axes, epsilon), "RMSNormalization"}};
  }

  /// The x, if `difference` and what `square` takes are x - mean(x). That may be written once or
  /// twice.
  std::optional<Tensor> uncentered(const GraphNode& root, const std::string& difference,
                                   const GraphNode& square, const Axes& axes) const {
    const GraphNode* centered = maker(difference, "Sub");
    const GraphNode* again = maker(square.inputs[0], "Sub");
    if (centered == nullptr || again == nullptr || centered->inputs != again->inputs)
      return std::nullopt;
    const GraphNode* mean = maker(centered->inputs[1], "ReduceMean");
    const std::optional<Tensor> x = computed(centered->inputs[0]);
    if (!x || mean == nullptr || mean->inputs[0] != centered->inputs[0]) return std::nullopt;

    const bool are_closed = is_used_only_by(mean->outputs[0], {centered, again}) &&
                            is_used_only_by(difference, {&root, &square}) &&
                            is_used_only_by(again->outputs[0], {&root, &square});
    return axes == axes_of(*mean) && are_closed ? x : std::nullopt;
  }

  const Scope& scope_;
  const std::map<std::string, const GraphNode*>& makers_;
};

}  // namespace

Patterns::Patterns(const Scope& scope) : scope_(scope) {
  for (const GraphNode& node : scope.graph.nodes) {
    if (node.outputs.size() == 1) makers_.emplace(node.outputs[0], &node);
  }
}

std::optional<Patterns::Match> Patterns::match(const GraphNode& node, const Value& result) const {
  if (node.type != "Mul" && node.type != "Div" && node.type != "Reciprocal") return std::nullopt;
  if (node.outputs.size() != 1) return std::nullopt;
  const Matcher matcher(scope_, makers_);
  std::optional<Match> found = matcher.gated(node);
  if (!found) found = matcher.normalized(node);
  if (!found) found = matcher.inverse_root(node);
  // A constant of a higher rank adds axes.
  return found && found->result.dims() == result.dims() ? found : std::nullopt;
}

}  // namespace tercet::onnx
