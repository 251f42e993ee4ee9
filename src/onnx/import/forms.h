#pragma once

#include <map>
#include <string>
#include <vector>

#include "onnx/file/graph.h"
#include "tercet/array.h"
#include "tercet/encoding.h"

namespace tercet::onnx {

/// How a tensor of the graph is held.
enum class Form {
  number,
  /// It only reaches decision trees, and so is held in `Encoding::float32_order`.
  order,
  /// It only reaches imputers, and so NaN may have a mark.
  marked,
  /// Text from an input, as its hash.
  hash,
  /// Text from the model, as its place among `Forms::labels`.
  label,
};

bool is_tree_ensemble(const GraphNode& node);
/// True if the node's result only holds elements of that input.
bool moves_input(const GraphNode& node, std::size_t index);

/// The form of each name, which follows from the graph alone.
class Forms {
 public:
  explicit Forms(const Graph& graph);

  Form of(const std::string& name) const;
  bool is_text(const std::string& name) const { return of(name) >= Form::hash; }
  Encoding encoding_of(const std::string& input) const;

  /// Refuses a node that takes text, and has no use for it.
  void require_usable(const GraphNode& node) const;

  /// As int64.
  Array numbers_of(const std::vector<std::string>& texts, Form form);
  /// All that `numbers_of` has given places to.
  const std::vector<std::string>& labels() const { return labels_; }

 private:
  void find_texts(const Graph& graph);
  void find_encoded(const Graph& graph, Form form);

  std::map<std::string, Form> forms_;
  std::vector<std::string> labels_;
  std::map<std::string, std::int64_t> places_;
};

}  // namespace tercet::onnx
