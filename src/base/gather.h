#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tercet/array.h"
#include "tercet/shape.h"

namespace tercet {

/// A rearrangement of row-major elements. Transposes, slices, broadcasts, padding and pooling
/// windows are all one: the element at (i, j, ...) comes from the sum of each axis's offsets.
class Gather {
 public:
  /// An index that stands for a zero.
  static constexpr std::int64_t padding = -1;

  /// Copies an array of shape `source`. The calls below then change one thing each. They take valid
  /// arguments on trust, and each axis may be changed by only one of them.
  explicit Gather(const Shape& source);

  Gather& transpose(const std::vector<std::int64_t>& axes);
  Gather& broadcast_to(const Shape& shape);
  Gather& slice(std::size_t axis, std::int64_t start, std::int64_t count, std::int64_t step = 1);
  /// Each index is a position on `axis`, or `padding`.
  Gather& take(std::size_t axis, std::vector<std::int64_t> indices);
  /// Adds zeros around every axis.
  Gather& pad(const Shape& before, const Shape& after);

  Shape shape() const;
  /// True unless it is sure to read no element twice.
  bool may_repeat() const;

  void apply(const std::byte* source, std::byte* target, std::size_t element_size) const;
  Array apply(const Array& source) const;

 private:
  struct Axis {
    std::int64_t size;
    std::int64_t stride;
    std::vector<std::int64_t> indices;  // empty: 0, 1, 2, ...
  };
  template <std::size_t Size>
  friend class GatherLoop;

  std::vector<Axis> axes_;
  std::int64_t start_ = 0;
};

/// Joins row-major arrays that each have `rows` rows, side by side.
void join_rows(std::span<const std::span<const std::byte>> parts, std::int64_t rows,
               std::byte* target);

}  // namespace tercet
