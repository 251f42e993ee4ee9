#include "onnx/import/importer.h"

#include <algorithm>

#include "base/dtype.h"
#include "base/encodings.h"
#include "base/gather.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/file/import_limits.h"
#include "onnx/file/tensors.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/import/attention_pattern.h"
#include "onnx/import/factor_chains.h"
#include "onnx/import/inputs.h"
#include "onnx/import/masks.h"
#include "onnx/import/patterns.h"
#include "onnx/import/public_uses.h"
#include "onnx/operators/operators.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

/// Why a model cannot run: each reason once, in the order in which they were met.
class Findings {
 public:
  void add(const std::string& text, const std::string& place = "") {
    const auto [entry, is_new] = positions_.emplace(text, findings_.size());
    if (is_new) findings_.push_back({text, place, 0});
    if (!is_new) ++findings_[entry->second].repeats;
  }

  void require_none(const std::filesystem::path& model) const {
    std::string list;
    for (const auto& [text, place, repeats] : findings_) {
      list += "\n  " + text;
      if (place.empty()) continue;
      list += repeats == 0 ? fmt::format(" ({})", place)
                           : fmt::format(" ({}, and {} more)", place, repeats);
    }
    require(list.empty(), "cannot run the model {}:{}", model.string(), list);
  }

 private:
  struct Finding {
    std::string text, place;
    std::size_t repeats;
  };
  std::vector<Finding> findings_;
  std::map<std::string, std::size_t> positions_;
};

/// The message with which `step` is refused, if it is.
template <class Step>
std::optional<std::string> refusal_of(const Step& step) {
  try {
    step();
    return std::nullopt;
  } catch (const Excess&) {
    throw;
  } catch (const Error& error) {
    if (error.failure() != Failure::refused) throw;
    return error.what();
  }
}

std::string place_of(const GraphNode& node) {
  if (!node.name.empty() || node.outputs.empty()) return "node " + in_quotes(node.name);
  return "the node that makes " + in_quotes(node.outputs[0]);
}

Rule* rule_for(const GraphNode& node) {
  const std::span<const Operator> table = operators();
  const auto found = std::ranges::find(table, node.type, &Operator::type);
  require(found != table.end(), "the operator is not supported");
  require(node.opset >= found->since, "it is supported from opset {}, and the model has opset {}",
          found->since, node.opset);
  return found->rule;
}

class Importer {
 public:
  Importer(const Graph& graph, const ModelOptions& options, Publicity publicity, Folding folding)
      : graph_(graph),
        options_(options),
        store_(graph, options, publicity, builder_),
        public_uses_(graph),
        scope_{graph, store_, public_uses_, folding},
        masks_(graph, scope_),
        factor_chains_(scope_),
        patterns_(scope_),
        attention_(scope_, masks_) {}

  Imported run() {
    for (const GraphNode& node : graph_.nodes) {
      if (node.opset <= newest_opset) continue;
      findings_.add(fmt::format("opset {} is not supported; export it with opset {} or lower",
                                node.opset, newest_opset));
    }
    find_users();
    add_inputs();
    add_initializers();
    for (const GraphNode& node : graph_.nodes) {
      try {
        add_node(node);
      } catch (const Excess& excess) {
        throw Excess(fmt::format("{} (reached at {})", excess.what(), place_of(node)));
      }
    }
    for (const Declaration& output : graph_.outputs) {
      attempt("the output " + in_quotes(output.name) + ": ", [&] { add_output(output); });
    }
    findings_.require_none(graph_.path);
    for (const Weight& weight : store_.weights()) recording_.inputs.push_back(weight.input);
    return {builder_.build(), inputs_, outputs_, store_.weights(), store_.published(), recording_};
  }

 private:
  template <class Step>
  bool attempt(const std::string& prefix, const Step& step) {
    const std::optional<std::string> refusal = refusal_of(step);
    if (refusal) findings_.add(prefix + *refusal);
    return !refusal;
  }

  void find_users() {
    for (const GraphNode& node : graph_.nodes) {
      for (const std::string& name : node.inputs) scope_.users.emplace(name, &node);
    }
    for (const Declaration& output : graph_.outputs) scope_.users.emplace(output.name, nullptr);
    scope_.users.erase("");
  }

  void add_inputs() {
    std::vector<DeclaredInput> declared;
    for (const Declaration& input : graph_.inputs) {
      attempt("",
              [&] { declared.push_back(describe(input, scope_.forms.encoding_of(input.name))); });
    }
    if (declared.size() != graph_.inputs.size()) return;
    attempt("", [&] { inputs_ = settle(declared, options_.dimensions); });
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Model::Port& port = inputs_[i];
      attempt("the input " + in_quotes(port.name) + ": ", [&] {
        recording_.inputs.push_back(builder_.input(
            fmt::format("input{}", i), encoded_type(port.dtype, port.encoding), port.dims, "user"));
        scope_.values.emplace(port.name, recording_.inputs.back());
      });
    }
  }

  void add_initializers() {
    for (const auto& initializer : graph_.initializers) {
      const std::string& name = initializer.first;
      if (!scope_.users.contains(name)) continue;
      const auto [first, last] = scope_.users.equal_range(name);
      const bool is_dequantized = std::all_of(first, last, [](const auto& use) {
        return use.second != nullptr && use.second->type == "DequantizeLinear";
      });
      const Nibbles nibbles = is_dequantized ? Nibbles::widened : Nibbles::refused;
      Array array;
      if (attempt("the tensor " + in_quotes(name) + ": ", [&] {
            const std::optional<StoredTexts> stored = read_texts(initializer.second);
            array = stored
                        ? scope_.forms.numbers_of(stored->texts, Form::label).reshape(stored->shape)
                        : read_tensor(initializer.second, graph_.path, nibbles);
          })) {
        attempt("", [&] { scope_.values.emplace(name, store_.admit(name, array)); });
      }
    }
  }

  /// Exporters store equal integers once, so an index is public for this node alone. A formula's
  /// constant stays public, since `Patterns` looks back for it.
  void publish_inputs(const GraphNode& source, Node& node) {
    for (std::size_t index = 0; index < source.inputs.size(); ++index) {
      const auto found = scope_.values.find(source.inputs[index]);
      if (found == scope_.values.end() || !found->second.is_publishable()) continue;
      if (!public_uses_.allow(source, index, found->second.known()->array)) continue;
      const Value value = store_.publish(found->second);
      node.substitute(index, value);
      if (is_floating(value.dtype()) || value.dtype() == DType::boolean || source.type == "Pow")
        found->second = value;
    }
  }

  /// True of a Transpose from a weight that has other uses to matrix products. Those read the
  /// weight where it lies, which saves sharing and masking a second one.
  bool is_tied_weight(const GraphNode& source) const {
    if (source.type != "Transpose" || source.inputs.size() != 1 || source.outputs.size() != 1 ||
        scope_.is_for_stored_plan() || scope_.has_one_use(source.inputs[0])) {
      return false;
    }
    const auto found = scope_.values.find(source.inputs[0]);
    const auto [first, last] = scope_.users.equal_range(source.outputs[0]);
    return found != scope_.values.end() && found->second.secret() && found->second.rank() == 2 &&
           std::all_of(first, last, [](const auto& use) {
             return use.second != nullptr && use.second->type == "MatMul";
           });
  }

  /// Numbers that a node computed get their order where they meet a tree, or others that have it.
  void order_inputs(const GraphNode& source, Node& node) const {
    if (!is_tree_ensemble(source) && node.output_form() != Form::order) return;
    for (std::size_t index = 0; index < source.inputs.size(); ++index) {
      if ((index > 0 && !moves_input(source, index)) ||
          scope_.forms.of(source.inputs[index]) == Form::order)
        continue;
      node.convert(index, [](const Value& x) -> Value {
        return encode_input(cast(x, DType::float64).tensor(), Encoding::float32_order);
      });
    }
  }

  void add_node(const GraphNode& source) {
    Node node(source, scope_);
    Values results;
    std::string type = printable(source.type);
    const std::optional<std::string> refusal = refusal_of([&] {
      try {
        scope_.forms.require_usable(source);
        publish_inputs(source, node);
        order_inputs(source, node);
        if (is_tied_weight(source)) node.substitute(0, scope_.values.at(source.inputs[0]).tensor());
        if (is_one_of(source, {"Div", "Mul"}) && !masks_.meets_mask(source))
          factor_chains_.join(source, node);
        results = masks_.import(source, node, rule_for(source));
        node.finish(results.size());
        if (!node.problems().empty()) return;
        if (const std::optional<Patterns::Match> match = patterns_.match(source, results[0])) {
          results = {match->result};
          type = match->name;
        } else if (scope_.is_for_stored_plan()) {
          return;
        } else if (const std::optional<Tensor> fused = attention_.match(source, results[0])) {
          results = {*fused};
          type = "Attention";
        }
      } catch (const Node::Stop&) {
        results.clear();
      }
    });
    if (refusal) node.report(*refusal);
    for (const std::string& problem : node.problems()) {
      findings_.add(printable(source.type) + ": " + problem, place_of(source));
    }
    for (std::size_t i = 0; i < results.size() && node.problems().empty(); ++i) {
      if (node.is_used(i)) scope_.values.emplace(source.outputs[i], results[i]);
    }
    if (node.problems().empty()) note_origin(source, type, results);
    // Weights that were folded into others take no memory after their last use.
    for (const std::string& name : source.inputs) {
      const auto value = scope_.values.find(name);
      if (value == scope_.values.end() || !(value->second.secret() || value->second.layer()))
        continue;
      if (std::prev(scope_.users.upper_bound(name))->second == &source) scope_.values.erase(value);
    }
  }

  void note_origin(const GraphNode& source, const std::string& type, const Values& results) {
    if (source.outputs.empty()) return;
    Origin origin{printable(source.name.empty() ? source.outputs[0] : source.name), type, {}};
    if (const auto layer = deferred_.find(source.inputs.empty() ? "" : source.inputs[0]);
        layer != deferred_.end()) {
      origin = {layer->second.name, layer->second.type + "+" + origin.type, {}};
    }
    for (const Value& result : results) {
      if (result.layer()) deferred_.emplace(source.outputs[0], origin);
      if (result.layer() || result.known() || result.repeated()) continue;
      origin.results.push_back(result.factored() ? result.factored()->mantissa : result.tensor());
    }
    if (!origin.results.empty()) recording_.origins.push_back(std::move(origin));
  }

  /// The bytes of each label. Only their number and a bound on their length are public.
  Value spelled(const std::string& name, const Value& places) {
    constexpr std::int64_t length_step = 16;
    require(scope_.forms.of(name) == Form::label,
            "an input's text is held as a hash, and cannot be output");
    const std::vector<std::string>& labels = scope_.forms.labels();
    const auto longest = std::ranges::max_element(labels, {}, &std::string::size);
    require(longest != labels.end(), "it has no labels");
    allowance_.count_known(std::ssize(labels) * std::ssize(*longest));
    const Array bytes = array_of_texts({std::ssize(labels)}, labels);
    const std::int64_t padding =
        divide_up(bytes.shape()[1], length_step) * length_step - bytes.shape()[1];
    return look_up(store_.admit(name + ".labels",
                                Gather(bytes.shape()).pad({0, 0}, {0, padding}).apply(bytes)),
                   places, 0);
  }

  void add_output(const Declaration& output) {
    const std::optional<DType> dtype = dtype_for(output.element_type);
    const bool is_text = scope_.forms.is_text(output.name);
    require(dtype || is_text || output.element_type == 0, "the element type {} is not supported",
            type_name(output.element_type));
    const auto found = scope_.values.find(output.name);
    if (found == scope_.values.end()) return;  // the cause has been reported
    Tensor value = (is_text ? spelled(output.name, found->second) : found->second).tensor();
    if (dtype && *dtype != value.dtype()) value = astype(value, *dtype);
    builder_.output(fmt::format("output{}", outputs_.size()), value, {"user"});
    recording_.outputs.push_back(value);
    outputs_.push_back(
        {output.name, value.dtype(), value.dims(), is_text ? Encoding::text : Encoding::none});
  }

  const Graph& graph_;
  const ModelOptions& options_;
  ImportLimits allowance_{std::ssize(*graph_.file)};
  PlanBuilder builder_;
  Weights store_;
  PublicUses public_uses_;
  Scope scope_;
  Masks masks_;
  FactorChains factor_chains_;
  Patterns patterns_;
  AttentionPattern attention_;
  Findings findings_;
  std::vector<Model::Port> inputs_, outputs_;
  Recording recording_;
  /// By its output's name, each layer that the node after it records.
  std::map<std::string, Origin> deferred_;
};

}  // namespace

Imported import_graph(const Graph& graph, const ModelOptions& options, Publicity publicity) try {
  std::optional<Imported> imported;
  if (std::ranges::all_of(graph.nodes, restricts_folding, &GraphNode::type)) {
    refusal_of([&] { imported = Importer(graph, options, publicity, Folding::restricted).run(); });
  }
  return imported ? *std::move(imported) : Importer(graph, options, publicity, Folding::full).run();
} catch (const Excess& excess) {
  throw Excess(fmt::format("cannot run the model {}: {}", graph.path.string(), excess.what()));
}

}  // namespace tercet::onnx
