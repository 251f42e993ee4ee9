#include "onnx/import/factor_chains.h"

#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"

namespace tercet::onnx {

void FactorChains::join(const GraphNode& source, Node& node) {
  const bool divides = source.type == "Div";
  if (source.inputs.size() != 2 || source.outputs.empty() ||
      !scope_.values.contains(source.inputs[0]) || !scope_.values.contains(source.inputs[1])) {
    return;
  }
  const std::size_t first = !divides && scope_.values.at(source.inputs[0]).known() ? 1 : 0;
  Value operand = scope_.values.at(source.inputs[first]);
  Value number = scope_.values.at(source.inputs[1 - first]);
  if (operand.known() || !is_real(operand) || !number.known() || !is_real(number)) return;
  if (number.known()->array.size() != 1 || !(number.is_public() || is_exact_factor(number))) return;

  if (const auto earlier = products_.find(source.inputs[first]); earlier != products_.end()) {
    const Value joint = fold_reals({number, earlier->second.factor}, DType::float64, [&](auto at) {
      return divides ? at[0] / at[1] : at[0] * at[1];
    });
    if (!is_exact_factor(joint)) return;
    operand = earlier->second.operand;
    number = joint;
    node.substitute(first, operand);
    node.substitute(1 - first, number);
  }
  if (number.is_public()) return;
  const Value factor =
      fold_reals({number}, DType::float64, [&](auto at) { return divides ? 1 / at[0] : at[0]; });
  products_.emplace(source.outputs[0], Product{operand, factor});
}

}  // namespace tercet::onnx
