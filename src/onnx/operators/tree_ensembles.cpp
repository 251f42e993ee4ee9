// Decision trees, whose features, thresholds, shapes and leaves are secret.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

#include "base/encodings.h"
#include "base/require.h"
#include "onnx/file/import_limits.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/classical.h"
#include "onnx/operators/operators.h"
#include "onnx/trees/tour.h"
#include "tercet/operations.h"
#include "tercet/ranking.h"
#include "tercet/trees.h"

namespace tercet::onnx {
namespace {

/// Leaves are integers, which are summed exactly. The largest possible score is so many units.
constexpr double units_of_all = 0x1p36;
/// Scores that are closer than this are a tie, since a float32 weight is off by 2^-24 of itself.
constexpr std::int64_t units_of_a_tie = 1 << 13;

struct Sums {
  /// [rows, scores], as integers.
  Tensor units;
  /// What the largest possible score is.
  Value whole;

  Value scores() const {
    return multiply_finely(astype(units, DType::float64) * (1 / units_of_all), whole);
  }
};

/// As [comparisons, rows].
Tensor margins_of(Node& node, const Tour& tour, const Tensor& orders) {
  const std::int64_t count = std::ssize(tour.comparisons), width = 2 * fixed(orders.dims()[1]);
  ImportLimits::current().count_known(fixed(times(count, width)) / 8);
  std::vector<std::int8_t> selectors(count * width);
  std::vector<std::int32_t> thresholds;
  for (const auto& [threshold, key, sign] : tour.comparisons) {
    selectors[thresholds.size() * width + key] = sign;
    thresholds.push_back(threshold);
  }
  const Tensor keys = astype(transpose(orders), DType::int64);
  const Tensor missing = constant(Array::scalar<std::int64_t>(order_of_missing));
  const Tensor both =
      tercet::concatenate({keys, where(greater_equal(keys, missing), -missing, keys)});
  const Tensor chosen =
      matmul(node.stored(Array({count, width}, selectors), "nodes_featureids").tensor(), both);
  return node.stored(Array({count, 1}, thresholds), "nodes_values").tensor() - chosen;
}

/// `factor` scales the leaves, but not the base values.
Sums sums_of(Node& node, const Forest& forest, double factor) {
  const Tensor orders = read_rows(node).tensor();
  const Tour tour = tour_of(forest, fixed(orders.dims()[1]));
  const std::int64_t leaves = std::ssize(tour.leaves), scores = std::ssize(forest.base_values);
  const double largest =
      tour.largest_sum * factor +
      std::fabs(std::ranges::max(forest.base_values, {}, [](double x) { return std::fabs(x); }));
  require(std::ranges::all_of(forest.base_values, [](double x) { return std::isfinite(x); }) &&
              std::isfinite(largest),
          "a base value is NaN or infinite");
  const double unit = largest > 0 ? largest / units_of_all : 1;
  ImportLimits::current().count_known(leaves * scores);
  Integers weights(scores * leaves), bases;
  for (std::int64_t leaf = 0; leaf < leaves && tour.leaves[leaf] != nullptr; ++leaf) {
    for (const auto& [score, weight] : tour.leaves[leaf]->weights)
      weights[score * leaves + leaf] += std::llround(weight * factor / unit);
  }
  for (const double base : forest.base_values) bases.push_back(std::llround(base / unit));

  const Tensor margins = margins_of(node, tour, orders);
  const Tensor ranks =
      rank_rows({{node.stored(array_of_list(tour.places), "nodes_nodeids").tensor(),
                  static_cast<int>(std::bit_width(tour.places.size()))}});
  const Tensor reached = reached_leaves(
      margins, ranks, node.stored(array_of_list(tour.expected), "leaf_depths").tensor(), tour.bits);
  const Tensor sums =
      matmul(node.stored(Array({scores, leaves}, weights), "leaf_weights").tensor(), reached);
  // A single number such as 0 would count as public, so the base values get one more.
  bases.push_back(0);
  const Tensor base =
      slice(node.stored(array_of_list(bases), "base_values").tensor(), 0, 0, scores);
  return {transpose(sums) + base,
          node.stored(array_of_list(std::vector{largest}), "largest_score")};
}

double factor_of(const Forest& forest, bool is_average) {
  return is_average && !forest.roots.empty() ? 1 / static_cast<double>(forest.roots.size()) : 1;
}

/// Two classes may have one score s, which stands for the second. The first then has 1 - s if s is
/// a share of the votes, and otherwise -s.
void complete_two_classes(Forest& forest, bool is_transformed) {
  std::set<std::int64_t> scored;
  bool is_share = !is_transformed && forest.base_values[0] == 0;
  for (const Forest::Vertex& vertex : forest.vertices) {
    for (const auto& [score, weight] : vertex.weights) {
      scored.insert(score);
      is_share &= weight >= 0;
    }
  }
  if (forest.base_values.size() != 2 || scored.size() != 1) return;
  for (Forest::Vertex& vertex : forest.vertices) {
    for (const auto& [score, weight] : std::exchange(vertex.weights, {}))
      vertex.weights.insert(vertex.weights.end(), {{0, -weight}, {1, weight}});
  }
  const double base = forest.base_values[*scored.begin()];
  forest.base_values = {(is_share ? 1 : 0) - base, base};
}

}  // namespace

Values import_tree_ensemble_regressor(Node& node) {
  const bool is_average = node.choice("aggregate_function", {"SUM", "AVERAGE"}) == "AVERAGE";
  const std::string_view transform = read_transform(node);
  const Forest forest = read_listed_forest(node, "target", node.integer("n_targets").value_or(1));
  return {
      cast(transformed(sums_of(node, forest, factor_of(forest, is_average)).scores(), transform),
           DType::float32)};
}

Values import_tree_ensemble_classifier(Node& node) {
  const Array labels = read_labels(node, "classlabels_int64s");
  const std::string_view transform = read_transform(node);
  Forest forest = read_listed_forest(node, "class", labels.size());
  complete_two_classes(forest, transform != "NONE");
  const Sums sums = sums_of(node, forest, 1);
  const Value label =
      best_label(node, labels, sums.units - row_numbers(labels.size()) * units_of_a_tie);
  return {label, cast(transformed(sums.scores(), transform), DType::float32)};
}

Values import_tree_ensemble(Node& node) {
  constexpr std::array<std::string_view, 3> transforms{"NONE", "SOFTMAX", "LOGISTIC"};
  const std::int64_t aggregate = node.integer("aggregate_function").value_or(1);
  const std::int64_t transform = node.integer("post_transform").value_or(0);
  if (aggregate != 0 && aggregate != 1)
    node.report(fmt::format("aggregate_function = {} is not supported", aggregate));
  if (transform < 0 || transform > 2)
    node.report(fmt::format("post_transform = {} is not supported", transform));
  const Forest forest = read_indexed_forest(node, node.integer("n_targets").value_or(1));
  return {cast(transformed(sums_of(node, forest, factor_of(forest, aggregate == 0)).scores(),
                           transforms.at(transform)),
               DType::float32)};
}

}  // namespace tercet::onnx
