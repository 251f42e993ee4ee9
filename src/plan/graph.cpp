#include "plan/graph.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/infinities.h"

namespace tercet {

struct Tensor::Handle {
  std::shared_ptr<plan::Node> node;
};

DType Tensor::dtype() const { return TensorAccess::node(*this)->type.dtype; }

int Tensor::rank() const { return static_cast<int>(dims().size()); }

const Dims& Tensor::dims() const { return TensorAccess::node(*this)->type.dims; }

Shape Tensor::shape() const {
  require(!has_open_size(dims()),
          "shape: {} depends on the batch size or another open size; use dims()",
          to_string(dims()));
  return at_batch(dims(), 1);
}

Tensor TensorAccess::wrap(std::shared_ptr<plan::Node> node) {
  return Tensor(std::make_shared<Tensor::Handle>(Tensor::Handle{std::move(node)}));
}

const std::shared_ptr<plan::Node>& TensorAccess::node(const Tensor& tensor) {
  require(tensor.handle_ != nullptr, "a tensor was used after it was moved from");
  return tensor.handle_->node;
}

namespace plan {
namespace {

constexpr int longest_backlog = 1024;

}  // namespace

// A long chain of nodes would overflow the stack if each destructor called the next.
Node::~Node() {
  while (!operands.empty()) {
    const std::shared_ptr<Node> last = std::move(operands.back());
    operands.pop_back();
    if (last.use_count() > 1) continue;
    std::ranges::move(last->operands, std::back_inserter(operands));
    last->operands.clear();
  }
}

void Node::store(std::any value) {
  op = &operator_named("input");
  operands.clear();
  attributes = {};
  further.clear();
  further_nodes.clear();
  backlog = 0;
  stored = std::move(value);
}

Tensor record(std::string_view name, const std::vector<Tensor>& operands, Attributes attributes,
              const Type& wanted) {
  const auto node = std::make_shared<Node>();
  node->op = &operator_named(name);
  std::vector<Type> types;
  for (const Tensor& operand : operands) {
    const std::shared_ptr<Node>& source = node->operands.emplace_back(TensorAccess::node(operand));
    types.push_back(source->type);
    node->backlog = std::max(node->backlog, source->backlog + 1);
    if (!source->home) continue;
    if (!node->home) std::tie(node->home, node->place) = std::tie(source->home, source->place);
    require(source->home == node->home, "{}: the tensors belong to different sessions or plans",
            name);
    node->place = common_place(node->place, source->place, node->home->holders, name);
  }
  Results<Type> inferred =
      check(*node->op, types, attributes, wanted,
            operands.empty() ? std::span<const Type>() : node->operands[0]->further);
  node->type = std::move(inferred.first);
  node->further = std::move(inferred.further);
  node->attributes = std::move(attributes);
  if (const std::optional<Tensor> folded = fold_infinite(*node)) return *folded;
  Tensor result = TensorAccess::wrap(node);
  const bool is_whole = node->further.empty() && name != "result";  // or `record_all` is under way
  // A product that is computed apart loses its extra fractional bits, which the next step may want.
  const int longest = name == "multiply" ? 2 * longest_backlog : longest_backlog;
  if (is_whole && node->backlog >= longest && node->home && node->home->on_backlog) {
    node->backlog = 0;
    node->home->on_backlog(result);
  }
  return result;
}

Results<Tensor> record_all(std::string_view name, const std::vector<Tensor>& operands,
                           Attributes attributes, const Type& wanted) {
  Results<Tensor> results = record(name, operands, std::move(attributes), wanted);
  Node& node = *TensorAccess::node(results.first);
  for (std::int64_t index = 1; index <= std::ssize(node.further); ++index) {
    results.further.push_back(record("result", {results.first}, {{{"index", {index}}}}));
    node.further_nodes.push_back(TensorAccess::node(results.further.back()));
  }
  return results;
}

Tensor make_input(std::shared_ptr<const TensorOwner> home, const Type& type, Place place) {
  Tensor input = record("input", {}, {}, type);
  TensorAccess::node(input)->home = std::move(home);
  TensorAccess::node(input)->place = place;
  return input;
}

Trace trace(std::span<const Tensor> results, std::span<const Tensor> inputs) {
  Trace traced;
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<std::shared_ptr<Node>, std::size_t>> path;  // each with its next operand
  const auto visit = [&](const std::shared_ptr<Node>& node) {
    if (seen.insert(node.get()).second) path.emplace_back(node, 0);
  };
  for (const std::span<const Tensor> roots : {inputs, results}) {
    for (const Tensor& root : roots) {
      require_finite(*TensorAccess::node(root), "a result");
      for (visit(TensorAccess::node(root)); !path.empty();) {
        auto& [node, next] = path.back();
        if (next < node->operands.size()) {
          visit(node->operands[next++]);
        } else {
          traced.nodes.push_back(std::move(node));
          path.pop_back();
        }
      }
    }
  }

  const auto others = std::stable_partition(
      traced.nodes.begin(), traced.nodes.end(),
      [](const std::shared_ptr<Node>& node) { return node->op->name == "input"; });
  Program& program = traced.program;
  program.input_count = static_cast<int>(others - traced.nodes.begin());
  std::unordered_map<const Node*, int> index;
  for (const std::shared_ptr<Node>& node : traced.nodes) {
    index[node.get()] = static_cast<int>(program.instructions.size());
    Instruction instruction{node->op, {}, node->attributes, node->type, node->further};
    for (const auto& operand : node->operands)
      instruction.operands.push_back(index.at(operand.get()));
    program.instructions.push_back(std::move(instruction));
  }
  for (const Tensor& result : results) {
    program.results.push_back(index.at(TensorAccess::node(result).get()));
  }
  return traced;
}

Trace trace_with_further(std::span<const Tensor> results) {
  Trace traced = trace(results);
  std::vector<Tensor> all(results.begin(), results.end());
  for (const std::shared_ptr<Node>& node : traced.nodes) {
    for (const std::weak_ptr<Node>& further : node->further_nodes) {
      if (!further.expired()) all.push_back(TensorAccess::wrap(further.lock()));
    }
  }
  if (all.size() == results.size()) return traced;
  traced = trace(all);
  traced.program.results.resize(results.size());
  return traced;
}

}  // namespace plan
}  // namespace tercet
