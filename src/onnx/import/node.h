#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/file/graph.h"
#include "onnx/import/forms.h"
#include "onnx/import/public_uses.h"
#include "onnx/import/value.h"
#include "onnx/import/weights.h"

namespace tercet::onnx {

using Integers = std::vector<std::int64_t>;

/// Whether the rules that call `Node::foldable_input` fold. operators.h says when they must not.
enum class Folding { restricted, full };

/// What the nodes of a graph share while it is imported.
struct Scope {
  const Graph& graph;
  Weights& store;
  const PublicUses& public_uses;
  Folding folding;
  /// A name is absent if whatever makes it was refused, and a weight's is after its last use.
  std::map<std::string, Value> values = {};
  /// By name, a node for each use. Null stands for an output of the graph.
  std::multimap<std::string, const GraphNode*> users = {};
  Forms forms{graph};

  bool has_one_use(const std::string& name) const;
  /// True if a node that moves or converts its first input has left that as it was.
  bool gives_its_input(const GraphNode& node, const Value& result) const;
  /// A plan that Tercet 0.2 stored has to come out as it did then. It spells out attention, RMS
  /// normalization and GELU in half precision.
  bool is_for_stored_plan() const { return store.publicity() == Publicity::by_type; }
};

/// A node, as its operator's rule sees it. It notes what the rule reads, and reports the rest.
///
/// A rule reads all its attributes before any input. Asking for an input is where a node stops if
/// something before it was refused, and by then its own attributes have been judged.
class Node {
 public:
  /// Ends a rule early. The cause is in `problems`, or was reported for an earlier node.
  struct Stop : std::exception {};

  Node(const GraphNode& node, Scope& scope);

  std::int64_t opset() const { return node_.opset; }

  // Attributes. One of the wrong type or value is reported, and the rule carries on.

  std::optional<std::int64_t> integer(std::string_view name);
  std::optional<Integers> integers(std::string_view name);
  std::optional<float> real(std::string_view name);
  std::optional<std::vector<float>> reals(std::string_view name);
  std::optional<std::string> text(std::string_view name);
  std::optional<std::vector<std::string>> texts(std::string_view name);
  std::optional<Array> tensor(std::string_view name);
  bool flag(std::string_view name, bool fallback = false);
  /// One of `choices`, and the first if it is absent.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices);

  /// An attribute that must be there.
  template <class T>
  T required(std::optional<T> (Node::*read)(std::string_view), std::string_view name) {
    const std::size_t earlier = problems_.size();
    const std::optional<T> value = (this->*read)(name);
    if (!value && problems_.size() == earlier) report_missing(name);
    return value.value_or(T{});
  }

  void report(std::string problem) { problems_.push_back(std::move(problem)); }

  // Inputs

  std::size_t input_count() const { return node_.inputs.size(); }
  std::optional<Value> optional_input(std::size_t index);
  Value input(std::size_t index);
  /// Under restricted folding, it is given as computed even if it is known.
  Value foldable_input(std::size_t index);
  /// At least one.
  Values inputs();
  /// An input that must be known at import, and becomes public, because it shapes the plan.
  Value structure(std::size_t index, std::string_view what);
  /// The same for a list of fixed integers, if it is given.
  std::optional<Integers> optional_integers(std::size_t index, std::string_view what);

  /// From now on the rule is given `value` for that input.
  void substitute(std::size_t index, const Value& value) {
    substitutes_.insert_or_assign(index, value);
  }

  /// The same for what `convert` makes of that input, once a rule asks for it.
  void convert(std::size_t index, std::function<Value(const Value&)> convert) {
    conversions_.insert_or_assign(index, std::move(convert));
  }

  /// Of the first input, and of the first output.
  Form input_form() const { return scope_.forms.of(node_.inputs.empty() ? "" : node_.inputs[0]); }
  Form output_form() const {
    return scope_.forms.of(node_.outputs.empty() ? "" : node_.outputs[0]);
  }
  /// The integers that stand for `texts` in that form.
  Array numbers_of(const std::vector<std::string>& texts, Form form) {
    return scope_.forms.numbers_of(texts, form);
  }

  // Outputs

  std::size_t output_count() const { return node_.outputs.size(); }
  bool is_used(std::size_t output) const;
  /// The layer as the first output. It waits if its one use is a batch normalization that can be
  /// folded into it.
  Value record_or_defer(const Layer& layer) const;
  /// Numbers that the node holds, which are secret or public under its first output's name, or
  /// as OUTPUT.ATTRIBUTE if `attribute` is given.
  Value stored(const Array& array, std::string_view attribute = "");
  /// The same for an attribute that later opsets made the input `index`, and is as public as that.
  Value stored_input(const Array& array, std::string_view attribute, std::size_t index);

  /// Reports the inputs that the rule did not read and the outputs that it did not make.
  void finish(std::size_t outputs_made);
  const std::vector<std::string>& problems() const { return problems_; }

 private:
  template <class T>
  std::optional<T> attribute(std::string_view name, std::string_view kind);
  void report_missing(std::string_view name);
  void close_attributes();

  const GraphNode& node_;
  Scope& scope_;
  std::vector<bool> attributes_read_, inputs_read_;
  std::map<std::size_t, Value> substitutes_;
  std::map<std::size_t, std::function<Value(const Value&)>> conversions_;
  bool attributes_closed_ = false;
  std::vector<std::string> problems_;
};

}  // namespace tercet::onnx
