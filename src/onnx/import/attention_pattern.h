#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "onnx/fold/attention.h"
#include "onnx/import/masks.h"
#include "tercet/operations.h"

namespace tercet::onnx {

/// Recognises attention that exporters spell out: a product of queries and keys, with public
/// scales, a bias and masks, then a Softmax, and then a product with the values.
///
/// As with `Patterns`, each node is imported as usual, and the plan drops those that the one
/// instruction replaces.
class AttentionPattern {
 public:
  AttentionPattern(const Scope& scope, Masks& masks) : scope_(scope), masks_(masks) {}

  /// For each node that was just imported, with `result` as its output. It gives something for the
  /// last node of the formula.
  std::optional<Tensor> match(const GraphNode& node, const Value& result);

 private:
  /// `factor` times `source` with its axes in that `order`.
  struct View {
    Value source;
    Axes order;
    double factor = 1;
  };
  struct Product {
    View left, right;
    double factor = 1;
    std::optional<Value> bias = {};
    /// For what has passed the Softmax: the name of its input.
    std::optional<std::string> normalized = {};
  };

  const Value& value_of(const std::string& name) const { return scope_.values.at(name); }
  View view_of(const std::string& name) const;
  /// Null unless it is one, before the Softmax or after it.
  const Product* scores_in(const std::string& name) const;
  const Product* weights_in(const std::string& name) const;

  void note_factor(const GraphNode& node, const Value& result);
  void note_transpose(const GraphNode& node);
  void note_sum(const GraphNode& node, const Value& result);
  void note_choice(const GraphNode& node, const Value& result);
  void note_diagonal(const GraphNode& node, const Value& result);
  std::optional<Tensor> attended(const Product& weights, const Value& values);

  const Scope& scope_;
  Masks& masks_;
  // By name.
  std::map<std::string, View> views_;
  std::map<std::string, Product> products_;
  /// Of an IsNaN: the name that it tests.
  std::map<std::string, std::string> tested_;
  /// Of truth values that are known to be false above it.
  std::map<std::string, std::int64_t> diagonals_;
};

}  // namespace tercet::onnx
