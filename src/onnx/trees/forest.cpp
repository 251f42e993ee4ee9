#include "onnx/trees/forest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/require.h"

namespace tercet::onnx {
namespace {

using Test = Forest::Test;

constexpr std::int64_t most_scores = 1 << 16;

Integers listed(Node& node, const std::string& name) {
  return node.integers(name).value_or(Integers());
}

std::vector<double> numbers_in(const std::optional<Array>& tensor) {
  return tensor ? tensor->astype(DType::float64).to_vector<double>() : std::vector<double>();
}

/// From a list of floats, or from the tensor NAME_as_tensor.
std::vector<double> numbers_in(Node& node, const std::string& name) {
  const std::optional<std::vector<float>> reals = node.reals(name);
  const std::vector<double> doubles = numbers_in(node.tensor(name + "_as_tensor"));
  return reals ? std::vector<double>(reals->begin(), reals->end()) : doubles;
}

void require_equal_lengths(const auto& first, const auto&... others) {
  require(((first.size() == others.size()) && ...),
          "its lists of nodes or leaves differ in length");
}

void require_scores(std::int64_t scores) {
  require(scores >= 1 && scores <= most_scores, "it needs 1 to {} targets or classes", most_scores);
}

void add_weight(Forest& forest, std::size_t leaf, std::int64_t score, double weight) {
  require(score >= 0 && score < std::ssize(forest.base_values),
          "a leaf has a target or class that there is not");
  require(std::isfinite(weight), "a leaf's weight is NaN or infinite");
  forest.vertices[leaf].weights.emplace_back(score, weight);
}

Test test_named(const std::string& mode) {
  constexpr std::array<std::string_view, 8> names{
      "BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "", "LEAF"};
  const auto* found = std::ranges::find(names, mode);
  require(found != names.end() && !mode.empty(), "the mode {} is not supported", in_quotes(mode));
  return static_cast<Test>(found - names.begin());
}

}  // namespace

Forest read_listed_forest(Node& node, const std::string& leaves, std::int64_t scores) {
  const Integers trees = listed(node, "nodes_treeids"), ids = listed(node, "nodes_nodeids");
  const Integers features = listed(node, "nodes_featureids");
  const Integers trues = listed(node, "nodes_truenodeids"),
                 falses = listed(node, "nodes_falsenodeids");
  const Integers missing =
      node.integers("nodes_missing_value_tracks_true").value_or(Integers(ids.size()));
  const std::vector<std::string> modes = node.required(&Node::texts, "nodes_modes");
  const std::vector<double> values = numbers_in(node, "nodes_values");
  const Integers leaf_trees = listed(node, leaves + "_treeids"),
                 leaf_ids = listed(node, leaves + "_nodeids");
  const Integers leaf_scores = listed(node, leaves + "_ids");
  const std::vector<double> weights = numbers_in(node, leaves + "_weights");
  numbers_in(node, "nodes_hitrates");  // only a hint for speed
  Forest forest{{}, {}, numbers_in(node, "base_values")};
  node.input(0);
  require_equal_lengths(ids, trees, features, trues, falses, missing, modes, values);
  require_equal_lengths(leaf_ids, leaf_trees, leaf_scores, weights);
  require_scores(scores);
  require(std::ssize(forest.base_values) <= scores, "it has more base values than scores");
  forest.base_values.resize(scores);

  std::map<std::pair<std::int64_t, std::int64_t>, std::size_t> places;
  for (std::size_t i = 0; i < ids.size(); ++i)
    require(places.emplace(std::pair(trees[i], ids[i]), i).second,
            "two of its nodes have the same ids");
  const auto place_of = [&](std::int64_t tree, std::int64_t id) {
    const auto found = places.find({tree, id});
    require(found != places.end(), "it names a node that it does not have");
    return found->second;
  };
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i == 0 || trees[i] != trees[i - 1]) forest.roots.push_back(i);
    Forest::Vertex& vertex = forest.vertices.emplace_back();
    if (const Test test = test_named(modes[i]); test != Test::leaf)
      vertex = {test,
                features[i],
                {values[i]},
                missing[i] != 0,
                place_of(trees[i], trues[i]),
                place_of(trees[i], falses[i])};
  }
  for (std::size_t i = 0; i < leaf_ids.size(); ++i)
    add_weight(forest, place_of(leaf_trees[i], leaf_ids[i]), leaf_scores[i], weights[i]);
  return forest;
}

Forest read_indexed_forest(Node& node, std::int64_t scores) {
  const Integers features = listed(node, "nodes_featureids"), roots = listed(node, "tree_roots");
  const Integers trues = listed(node, "nodes_truenodeids"),
                 true_leaves = listed(node, "nodes_trueleafs");
  const Integers falses = listed(node, "nodes_falsenodeids"),
                 false_leaves = listed(node, "nodes_falseleafs");
  const Integers missing =
      node.integers("nodes_missing_value_tracks_true").value_or(Integers(features.size()));
  const Integers leaf_scores = listed(node, "leaf_targetids");
  const std::vector<double> modes = numbers_in(node.tensor("nodes_modes")),
                            splits = numbers_in(node.tensor("nodes_splits"));
  const std::vector<double> weights = numbers_in(node.tensor("leaf_weights"));
  const std::vector<double> members = numbers_in(node.tensor("membership_values"));
  node.tensor("nodes_hitrates");
  node.input(0);
  require_equal_lengths(features, trues, true_leaves, falses, false_leaves, missing, modes, splits);
  require_equal_lengths(leaf_scores, weights);
  require_scores(scores);

  Forest forest{std::vector<Forest::Vertex>(features.size() + weights.size()),
                {},
                std::vector<double>(scores)};
  const auto place_of = [&](std::int64_t id, std::int64_t is_leaf) {
    require(id >= 0 && std::cmp_less(id, is_leaf != 0 ? weights.size() : features.size()),
            "it names a node that it does not have");
    return (is_leaf != 0 ? features.size() : 0) + id;
  };
  auto member = members.begin();
  for (std::size_t i = 0; i < features.size(); ++i) {
    require(modes[i] >= 0 && modes[i] <= static_cast<int>(Test::member),
            "a node's mode is not supported");
    Forest::Vertex& vertex = forest.vertices[i] = {static_cast<Test>(modes[i]),
                                                   features[i],
                                                   {splits[i]},
                                                   missing[i] != 0,
                                                   place_of(trues[i], true_leaves[i]),
                                                   place_of(falses[i], false_leaves[i])};
    if (vertex.test != Test::member) continue;
    const auto end = std::find_if(member, members.end(), [](double x) { return std::isnan(x); });
    vertex.values.assign(member, end);
    member = end == members.end() ? end : end + 1;
  }
  for (std::size_t i = 0; i < weights.size(); ++i)
    add_weight(forest, features.size() + i, leaf_scores[i], weights[i]);
  for (const std::int64_t root : roots) forest.roots.push_back(place_of(root, 0));
  return forest;
}

}  // namespace tercet::onnx
