#include "onnx/trees/tour.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "base/encodings.h"
#include "base/require.h"
#include "onnx/file/import_limits.h"

namespace tercet::onnx {
namespace {

using Test = Forest::Test;
using Vertex = Forest::Vertex;

constexpr std::size_t most_visits = 1 << 24;

/// Of the largest float32 that is below `threshold`, or equal to it if that `may_equal`.
std::int32_t order_below(double threshold, bool may_equal) {
  require(!std::isnan(threshold), "a threshold is NaN");
  const auto nearest = static_cast<float>(threshold);
  return float32_order(nearest) -
         (nearest > threshold || (nearest == threshold && !may_equal) ? 1 : 0);
}

/// To five significant bits, and at least 16.
std::size_t padded_count(std::size_t count) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(count) / 16, 16);
  return (count / step + 1) * step;
}

/// A vertex as comparisons. All but `failing` of them pass on the way to `passed`, and one fewer on
/// the way to `failed`.
struct Split {
  std::vector<Tour::Comparison> comparisons;
  std::int32_t failing;
  std::size_t passed, failed;
};

/// Each member is two comparisons, of which both pass if it is equal, and otherwise one. Exporters
/// write a set as a chain of tests for equality.
Split membership(const Forest& forest, const Vertex& vertex) {
  const bool is_negated = vertex.test == Test::not_equal;
  std::vector<std::int32_t> members;
  Split split{{},
              0,
              is_negated ? vertex.if_false : vertex.if_true,
              is_negated ? vertex.if_true : vertex.if_false};
  for (const Vertex* link = &vertex; link != nullptr;) {
    for (const double value : link->values) {
      if (static_cast<float>(value) == value)
        members.push_back(float32_order(static_cast<float>(value)));
    }
    if (link->is_missing_true && !is_negated) members.push_back(order_of_missing);
    ImportLimits::current().count_known(std::ssize(link->values) + 1);
    const Vertex& next = forest.vertices[split.failed];
    const bool goes_on = !is_negated && next.test == Test::equal &&
                         next.feature == vertex.feature && next.if_true == vertex.if_true;
    link = goes_on ? &next : nullptr;
    if (goes_on) split.failed = next.if_false;
  }
  std::ranges::sort(members);
  members.erase(std::ranges::unique(members).begin(), members.end());
  for (const std::int32_t member : members)
    split.comparisons.insert(split.comparisons.end(),
                             {{member, vertex.feature, 1}, {-member, vertex.feature, -1}});
  if (members.empty()) split.comparisons.push_back({-1, 0, 0});
  split.failing = std::max(static_cast<std::int32_t>(members.size()) - 1, 0);
  return split;
}

Split split_at(const Forest& forest, const Vertex& vertex, std::int64_t features) {
  require(vertex.feature >= 0 && vertex.feature < features,
          "a node has a feature past the {} of its input", features);
  if (vertex.test >= Test::equal) return membership(forest, vertex);
  const bool is_reversed = vertex.test == Test::greater || vertex.test == Test::greater_equal;
  const std::int32_t threshold = order_below(
      vertex.values[0], vertex.test == Test::less_equal || vertex.test == Test::greater);
  const std::int64_t key = vertex.feature + (vertex.is_missing_true != is_reversed ? features : 0);
  return {{{threshold, key, 1}},
          0,
          is_reversed ? vertex.if_false : vertex.if_true,
          is_reversed ? vertex.if_true : vertex.if_false};
}

/// A leaf's sum has -s for each split whose passed side it lies on, and +s for each other one above
/// it, where s comparisons pass. That is least if the leaf is reached.
class Walker {
 public:
  Walker(const Forest& forest, std::int64_t features) : forest_(forest), features_(features) {}

  Tour walk() {
    for (const std::size_t root : forest_.roots) {
      largest_leaf_ = 0;
      for (open_ = {{root}}; !open_.empty();) visit_next();
      tour_.largest_sum += largest_leaf_;
    }
    const std::size_t comparisons = tour_.comparisons.size(), leaves = tour_.leaves.size();
    for (std::size_t i = comparisons; i < padded_count(comparisons); ++i) {
      tour_.comparisons.emplace_back();
      for (std::vector<std::int32_t>& places : places_) places.push_back(next_place_++);
    }
    for (std::size_t i = leaves; i < padded_count(leaves); ++i) add_leaf(nullptr, 0);
    for (const std::vector<std::int32_t>& places :
         {places_[0], places_[1], places_[2], leaf_places_})
      tour_.places.insert(tour_.places.end(), places.begin(), places.end());
    tour_.bits = deepest_ < INT8_MAX ? 8 : deepest_ < INT16_MAX ? 16 : 32;
    return tour_;
  }

 private:
  /// A vertex, or else one of the later rows of some comparisons.
  struct Visit {
    std::size_t vertex = 0;
    std::int32_t expected = 0, depth = 0;
    std::size_t row = 0, first = 0, end = 0;
  };

  void add_leaf(const Vertex* leaf, std::int32_t expected) {
    tour_.leaves.push_back(leaf);
    tour_.expected.push_back(expected);
    leaf_places_.push_back(next_place_++);
  }

  void visit_next() {
    const Visit visit = open_.back();
    open_.pop_back();
    for (std::size_t i = visit.first; i < visit.end; ++i) places_.at(visit.row)[i] = next_place_++;
    if (visit.row > 0) return;
    require(std::cmp_less(visit.depth, forest_.vertices.size() + 1) &&
                std::cmp_less(next_place_, most_visits),
            "its trees have a cycle, or more than {} nodes", most_visits / 4);
    const Vertex& vertex = forest_.vertices[visit.vertex];
    ImportLimits::current().count_known(std::ssize(vertex.weights) + 1);
    deepest_ = std::max(deepest_, visit.depth);
    if (vertex.test == Test::leaf) {
      std::map<std::int64_t, double> sums;
      for (const auto& [score, weight] : vertex.weights)
        largest_leaf_ = std::max(largest_leaf_, sums[score] += std::fabs(weight));
      return add_leaf(&vertex, visit.expected);
    }
    const Split split = split_at(forest_, vertex, features_);
    const std::size_t first = tour_.comparisons.size(), end = first + split.comparisons.size();
    const std::int32_t passing =
        static_cast<std::int32_t>(split.comparisons.size()) - split.failing;
    tour_.comparisons.insert(tour_.comparisons.end(), split.comparisons.begin(),
                             split.comparisons.end());
    for (std::vector<std::int32_t>& places : places_) places.resize(end);
    for (std::size_t i = first; i < end; ++i) places_[0][i] = next_place_++;
    open_.insert(open_.end(), {{.row = 2, .first = first, .end = end},
                               {split.failed, visit.expected + passing - 1, visit.depth + 1},
                               {.row = 1, .first = first, .end = end},
                               {split.passed, visit.expected - passing, visit.depth + 1}});
  }

  const Forest& forest_;
  std::int64_t features_;
  Tour tour_;
  std::vector<Visit> open_;
  std::array<std::vector<std::int32_t>, 3> places_;
  std::vector<std::int32_t> leaf_places_;
  std::int32_t next_place_ = 0, deepest_ = 0;
  double largest_leaf_ = 0;
};

}  // namespace

Tour tour_of(const Forest& forest, std::int64_t features) {
  return Walker(forest, features).walk();
}

}  // namespace tercet::onnx
