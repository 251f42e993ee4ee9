#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "onnx/fold/attention.h"
#include "onnx/import/node.h"
#include "onnx/import/uses.h"

namespace tercet::onnx {

/// Carries attention masks, which no ring holds, from where they are stored to a Softmax.
///
/// A known number of -1e9 or less is a mask if a node on such a path takes it. -2^24 then stands
/// for the lowest float and -2^25 for -inf, so that, as with floats, two of the one make the other.
/// A float that is so large also swallows the score that is added to it. That decides what a row
/// gives that is all masked, so it is done too, by one selection before the sum is put to use.
///
/// A large positive number is a mask too if it is subtracted, negated, or multiplied by `m - 1`.
/// It is negated at once, so all that follows sees the usual kind. Its product with anything that
/// is not written as a flag stays a product.
class Masks {
 public:
  /// The stand-ins. They are far below usual scores, and far from the end of the default range.
  static constexpr double lowest = -0x1p24;
  static constexpr double minus_infinity = 2 * lowest;

  Masks(const Graph& graph, const Scope& scope);

  /// Runs `rule` on stand-ins for the masks among the node's inputs, and notes those that it makes.
  Values import(const GraphNode& source, Node& node, Values (*rule)(Node&));

  /// True if one of the node's inputs may hold a mask.
  bool meets_mask(const GraphNode& source) const;

  // For attention as one instruction, of nodes that have been imported.

  /// True of the result of a Where that puts a mask's number in place of some elements.
  bool is_choice(const std::string& name) const { return choices_.contains(name); }
  /// That term of a sum, with a moderate number wherever it is masked. Nothing if it is negated.
  std::optional<Value> without_mask(const GraphNode& sum, std::size_t index) const;
  /// Of the scores of that name, if they are masked.
  std::optional<AttentionMask> of_attention(const std::string& name) const;
  /// The name of its `visible`, or nothing if the graph has none.
  std::string condition_of(const std::string& name) const;

 private:
  class Pattern;
  struct Operand {
    Value value;
    std::shared_ptr<Pattern> pattern;
    /// Else masked elements hold some score, and only `pattern` tells them.
    bool is_exact;
    /// Among the inputs of the node at hand.
    std::size_t index = 0;
  };

  /// The guard checks that the stand-ins are below all of it, if it is computed.
  Value maskable(const Value& x) const;
  /// With a stand-in wherever it is masked.
  Value exact(const Operand& operand) const;

  /// The inputs to negate so that a large positive number among them becomes a mask.
  std::vector<std::size_t> inputs_to_negate(const GraphNode& source) const;
  /// Negates them, and gives those that are masks then.
  std::vector<Operand> negate(const GraphNode& source, Node& node,
                              const std::vector<std::size_t>& inputs);
  /// Adds its result to `flags_` or `lowered_` if it belongs there.
  void note_flags(const GraphNode& source);

  std::vector<Operand> masked_inputs(const GraphNode& source);
  /// With stand-ins, if it is known and holds a mask.
  std::optional<Operand> adopt(const Value& value);
  /// Without its stand-ins, which would overflow beside a product at a high precision.
  Value cleared(const GraphNode& source, const Operand& operand);

  // One for each `MaskUse`.
  void shift(const GraphNode& source, const std::vector<Operand>& masked, const Value& result);
  Values scale(const GraphNode& source, Node& node, const std::vector<Operand>& masked,
               Values (*rule)(Node&));
  /// False unless the node is a Where between a mask's one number and something else.
  bool choose(const GraphNode& source, const std::vector<Operand>& masked, const Value& result);
  void copy(const GraphNode& source, const std::vector<Operand>& masked, Values& results);
  void compare(const GraphNode& source, const std::vector<Operand>& masked, Value& result) const;
  void normalize(const GraphNode& source, const Operand& masked);

  Values pass_on_undefined(const GraphNode& source, Values results);

  const Scope& scope_;
  MaskPaths paths_;
  /// The names whose values, which are all in `masked_`, are the negatives of the graph's.
  std::set<std::string> negated_;
  /// The names of what is `1 - m` or was boolean, and of what is `m - 1`.
  std::set<std::string> flags_, lowered_;
  std::set<std::string> choices_;
  /// By name.
  std::map<std::string, Operand> masked_;
  /// What `adopt` gave, by name. Nodes that are on no path still take the original.
  std::map<std::string, std::optional<Operand>> adopted_;
  /// What `cleared` gave, by name.
  std::map<std::string, Value> cleared_;
  /// By the name of a Softmax's result: true where it would be NaN, since a whole row was -inf.
  std::map<std::string, Value> undefined_;
  /// Up to two of the finite numbers that became -2^24.
  std::set<double> merged_;
};

}  // namespace tercet::onnx
