#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tercet/shape.h"

namespace tercet {

/// No tensor may be larger, which keeps all arithmetic on sizes far from overflow.
constexpr std::int64_t most_elements = std::int64_t{1} << 40;

/// Refuses a negative size, and more than `most_elements`.
std::int64_t element_count(const Shape& shape);

/// Row-major, in elements.
Shape strides_of(const Shape& shape);

/// NumPy's broadcasting; empty if the shapes do not go together.
std::optional<Shape> broadcast_shapes(const Shape& x, const Shape& y);
std::optional<Dims> broadcast_dims(const Dims& x, const Dims& y);

inline const std::string batch_name = "batch";

bool is_batched(const Dims& dims);
bool has_open_size(const Dims& dims);
Dims to_dims(const Shape& shape);
/// Any other open size counts as 1.
Shape at_batch(const Dims& dims, std::int64_t batch);
/// With numbers for the open sizes that `sizes` names.
Dims with_sizes(Dims dims, const Sizes& sizes);
/// Refuses an open size that `sizes` lacks.
Shape at_sizes(const Dims& dims, const Sizes& sizes);
/// 1 if `sizes` has none.
std::int64_t batch_in(const Sizes& sizes);

/// "3", "batch", "4*batch".
std::string to_string(const Dim& dim);
/// "[2, 3]".
std::string to_string(const Shape& shape);
std::string to_string(const Dims& dims);
/// The index of each axis for the element at `offset`, as "[0, 17]".
std::string position_in(const Shape& shape, std::int64_t offset);

constexpr std::int64_t divide_up(std::int64_t x, std::int64_t y) { return (x + y - 1) / y; }

}  // namespace tercet
