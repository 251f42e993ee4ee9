#include "onnx/import/public_uses.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <utility>

#include "base/dtype.h"
#include "base/shapes.h"
#include "onnx/import/uses.h"

// The scalars, integers and booleans that count as public:
//
//     A single 0, 1 or -1, infinity, the last float or int64   anywhere
//     -10,000, -65,504, and -1e9 or less                       on the way to a Softmax
//     A multiple of 1/12                                       as the exponent of Pow
//     An epsilon up to 0.001, or up to 1 beside a ReduceMean   before a root, logarithm or division
//     1/√d and its root, for a whole d up to 1,024             near a product of computed matrices
//     0.5, 2, √2, 1/√2, √(2/π) and 0.044715; 1.702             near Erf or Tanh; next to Sigmoid
//     6; 3, 6 and 1/6                                          as an upper bound; near Clip
//     255, 127.5 and their reciprocals                         near an input
//     Indices that are evenly spaced along each axis           in Gather and its like
//     Booleans that are constant along each diagonal           on the way to a Softmax
//     sequence_lens                                            in GRU, LSTM and RNN
//
// A pair of indices must be neighbours, since others may be a learned choice of features. A
// floating initializer of rank 1 or more never counts, so a weight that happens to be 0 or 1 does
// not show. The one number of a Constant node with axes counts in the first two rows, if it serves
// only as a choice of Where or as a dividend.

namespace tercet::onnx {
namespace {

bool is_arithmetic(const GraphNode& node) {
  return is_one_of(node, {"Add", "Div", "Mul", "Neg", "Pow", "Sub"});
}

bool is_move(const GraphNode& node) {
  return is_one_of(node, {"Cast", "CastLike", "Expand", "Identity", "Reshape", "Squeeze",
                          "Transpose", "Unsqueeze"});
}

/// The tensors that depend on the values of the model's inputs, and the nodes that meet at each.
class Flow {
 public:
  explicit Flow(const Graph& graph) : graph_(graph) {
    for (const Declaration& input : graph.inputs) meeting_[input.name];
    for (const GraphNode& node : graph.nodes) {
      if (computed_inputs(node) == 0 || is_one_of(node, {"Shape", "Size"})) continue;
      if (node.type == "CastLike" && !meeting_.contains(node.inputs[0])) continue;
      for (const std::string& name : node.inputs) {
        if (meeting_.contains(name)) meeting_[name].push_back(&node);
      }
      for (const std::string& name : node.outputs) {
        if (!name.empty()) meeting_[name].push_back(&node);
      }
    }
  }

  std::int64_t computed_inputs(const GraphNode& node) const {
    return std::ranges::count_if(node.inputs, [&](auto& name) { return meeting_.contains(name); });
  }

  /// The nodes that are up to `steps` sums, products and moves from a centre, in either direction.
  std::set<const GraphNode*> near(const std::function<bool(const GraphNode&)>& is_centre,
                                  int steps) const {
    std::vector<std::string> names;
    const auto add_names = [&](const GraphNode& node) {
      names.insert(names.end(), node.inputs.begin(), node.inputs.end());
      names.insert(names.end(), node.outputs.begin(), node.outputs.end());
    };
    for (const GraphNode& node : graph_.nodes) {
      if (is_centre(node)) add_names(node);
    }
    std::set<const GraphNode*> nodes;
    std::set<std::string> seen;
    for (int step = 0; step < steps; ++step) {
      for (const std::string& name : std::exchange(names, {})) {
        if (!meeting_.contains(name) || !seen.insert(name).second) continue;
        for (const GraphNode* node : meeting_.at(name)) {
          if ((is_arithmetic(*node) || is_move(*node)) && nodes.insert(node).second)
            add_names(*node);
        }
      }
    }
    return nodes;
  }

 private:
  const Graph& graph_;
  std::map<std::string, std::vector<const GraphNode*>> meeting_;
};

std::vector<double> gelu_constants() {
  const double root = std::numbers::sqrt2, slope = std::sqrt(2 / std::numbers::pi);
  return {0.5, 2, root, 1 / root, slope, 0.044715, 0.044715 * slope};
}

/// 1 / sqrt(d), or its root, which some exporters give to both queries and keys.
bool is_attention_scale(double factor) {
  constexpr double widest_head = 1024, rounding = 3e-7;
  return std::ranges::any_of(std::initializer_list<double>{2, 4}, [&](double root) {
    const double width = std::round(std::pow(factor, -root));
    return width >= 1 && width <= widest_head &&
           std::fabs(factor * std::pow(width, 1 / root) - 1) <= rounding;
  });
}

/// As slices would pick them, along each of the first `axes`. Any two are evenly spaced, so those
/// must be neighbours.
bool is_evenly_spaced(const Array& indices, std::size_t axes) {
  const std::vector<double> at = indices.to_vector<double>();
  const Shape strides = strides_of(indices.shape());
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const std::int64_t size = indices.shape()[axis], stride = strides[axis];
    for (std::int64_t i = 0; i < std::ssize(at); ++i) {
      const std::int64_t place = i / stride % size;
      if (place == 0) continue;
      const double step = at[i] - at[i - stride];
      if (size == 2 && std::fabs(step) > 1) return false;
      if (place > 1 && step != at[i - stride] - at[i - 2 * stride]) return false;
    }
  }
  return true;
}

/// Constant along the diagonals of its last two axes, as causal and sliding masks are.
bool is_banded(const Array& mask) {
  const Shape& shape = mask.shape();
  if (shape.size() < 2 || shape.back() < 2 || shape.end()[-2] < 2) return false;
  const std::int64_t rows = shape.end()[-2], columns = shape.back();
  const std::span<const std::byte> at = mask.bytes();
  for (std::int64_t i = 0; i < mask.size(); ++i) {
    if (i % columns > 0 && i / columns % rows > 0 && at[i] != at[i - columns - 1]) return false;
  }
  return true;
}

}  // namespace

bool is_close(double x, double y) { return std::fabs(x - y) <= 2e-5 * std::fabs(y); }

double intended_constant(double number, DType dtype) {
  if (dtype != DType::float16) return number;
  for (const double constant : gelu_constants()) {
    if (Array::scalar(constant).astype(dtype).to_vector<double>()[0] == number) return constant;
  }
  return number;
}

PublicUses::PublicUses(const Graph& graph) : masking_(find_mask_paths(graph).nodes) {
  const Flow flow(graph);
  const auto near = [&](std::initializer_list<std::string_view> types, int steps) {
    return flow.near([&](const GraphNode& node) { return is_one_of(node, types); }, steps);
  };
  std::set<std::string> inputs;
  for (const Declaration& input : graph.inputs) inputs.insert(input.name);
  const auto reads_input = [&](const GraphNode& node) {
    return std::ranges::any_of(node.inputs, [&](auto& name) { return inputs.contains(name); });
  };
  formulas_ = {// GELU, and its quick form
               {near({"Erf", "Tanh"}, 6), gelu_constants()},
               {near({"Sigmoid"}, 1), {1.702}},
               // Hard sigmoid and hard swish
               {near({"Clip"}, 2), {3, 6, 1.0 / 6}},
               // Pixels
               {flow.near(reads_input, 2), {255, 1 / 255.0, 127.5, 1 / 127.5}}};
  attention_ = flow.near(
      [&](const GraphNode& node) {
        return is_one_of(node, {"Einsum", "MatMul"}) && flow.computed_inputs(node) > 1;
      },
      4);

  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->inputs.empty() || node->outputs.empty()) continue;
    if (node->type == "ReduceMean") means_.insert(node->outputs[0]);
    if (node->type == "Div") not_zero_.insert(node->inputs.back());
    if (is_one_of(*node, {"Log", "Pow", "Reciprocal", "Sqrt"}) ||
        (is_move(*node) && not_zero_.contains(node->outputs[0]))) {
      not_zero_.insert(node->inputs[0]);
    }
  }
}

bool PublicUses::allow(const GraphNode& node, std::size_t input, const Array& numbers) const {
  if (is_one_of(node, {"GRU", "LSTM", "RNN"})) return input == 4;  // the sequences' lengths
  if (input == 1 && is_one_of(node, {"Gather", "GatherElements", "GatherND",
                                     "ai.onnx.ml.ArrayFeatureExtractor"})) {
    const std::size_t rank = numbers.shape().size();
    return is_evenly_spaced(numbers, node.type == "GatherND" && rank > 0 ? rank - 1 : rank);
  }
  if (numbers.dtype() == DType::boolean) return masking_.contains(&node) && is_banded(numbers);
  return numbers.size() == 1 &&
         allow_number(node, input,
                      intended_constant(numbers.to_vector<double>()[0], numbers.dtype()));
}

bool PublicUses::allow_number(const GraphNode& node, std::size_t input, double number) const {
  if (node.type == "Pow" && input == 1) return is_close(12 * number, std::round(12 * number));
  if (number == 6 && (node.type == "Min" || (node.type == "Clip" && input == 2))) return true;
  if (is_epsilon(node, number)) return true;
  if (is_one_of(node, {"Div", "Mul"}) && attention_.contains(&node) &&
      is_attention_scale(node.type == "Div" ? 1 / number : number)) {
    return true;
  }
  const auto is_it = [&](double constant) { return is_close(std::fabs(number), constant); };
  return std::ranges::any_of(formulas_, [&](const Formula& formula) {
    return formula.nodes.contains(&node) && std::ranges::any_of(formula.constants, is_it);
  });
}

bool PublicUses::is_epsilon(const GraphNode& node, double number) const {
  if (!is_one_of(node, {"Add", "Clip", "Max"}) || node.outputs.empty() ||
      !not_zero_.contains(node.outputs[0])) {
    return false;
  }
  const auto is_mean = [&](const std::string& name) { return means_.contains(name); };
  const double largest = std::ranges::any_of(node.inputs, is_mean) ? 1 : 1e-3F;
  return number > 0 && number <= largest;
}

}  // namespace tercet::onnx
