#pragma once

#include <cstdint>
#include <vector>

#include "onnx/trees/forest.h"

namespace tercet::onnx {

/// A forest as `reached_leaves` takes it. Only the lengths of its lists are public, and those
/// are rounded up.
struct Tour {
  /// It passes if `threshold` is at least `sign` times the key. The keys are the features' orders,
  /// and then the same with NaN as the least, in place of the largest.
  struct Comparison {
    std::int32_t threshold = 0;
    std::int64_t key = 0;
    std::int8_t sign = 0;
  };

  std::vector<Comparison> comparisons;
  /// For each leaf: its vertex, which is null for padding, and the sum that it expects.
  std::vector<const Forest::Vertex*> leaves;
  std::vector<std::int32_t> expected;
  /// Of each comparison's three rows, and then of the leaves: its place in the walk.
  std::vector<std::int32_t> places;
  /// Of the sums.
  int bits = 0;
  /// No score's leaves add up to more than this, in size.
  double largest_sum = 0;
};

/// It points into `forest`. Refuses a cycle.
Tour tour_of(const Forest& forest, std::int64_t features);

}  // namespace tercet::onnx
