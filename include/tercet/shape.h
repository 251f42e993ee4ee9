#pragma once

#include <cstdint>
#include <vector>

namespace tercet {

/// The sizes of an array's axes, outermost first.
using Shape = std::vector<std::int64_t>;

/// The size of one axis in a plan: a number, or a multiple of the batch size, which stays open
/// until the plan runs.
class Dim {
 public:
  constexpr Dim(std::int64_t size) : factor_(size) {}

  /// `factor` times the batch size.
  static constexpr Dim batch(std::int64_t factor = 1) {
    Dim dim(factor);
    dim.batched_ = factor != 0;
    return dim;
  }

  constexpr bool batched() const { return batched_; }
  /// The size itself, or what the batch size is multiplied by.
  constexpr std::int64_t factor() const { return factor_; }

  friend constexpr bool operator==(const Dim&, const Dim&) = default;

 private:
  std::int64_t factor_;
  bool batched_ = false;
};

/// A shape that may depend on the batch size.
using Dims = std::vector<Dim>;

}  // namespace tercet
