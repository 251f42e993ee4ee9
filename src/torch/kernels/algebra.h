#pragma once

#include <cstdint>
#include <string>

#include "tercet/functions.h"

// Small compositions of Tercet's functions, for kernels. All shapes are fixed.

namespace tercet::backend {

/// Minus this or less, as -infinity and the lowest float are, fits no usual ring and is taken for
/// a mask. Where every worker may know of it, it becomes `masking_number`, and the guard checks the
/// numbers that it meets.
constexpr double lowest_mask = 1e30;
constexpr double masking_number = -0x1p35;
/// What it becomes in a secret tensor. No check may show that the tensor has one, so it must pass
/// those that a public mask brings.
constexpr double secret_masking_number = -0x1p30;
/// A larger term may not fit the scale of a product.
constexpr double largest_plain_term = 1e4;

std::int64_t count_of(const Shape& shape);
/// "[2, 3]".
std::string text_of(const Shape& shape);
/// 0, 1, 2 and so on.
Shape counting(std::int64_t count);
/// The order that undoes `order`.
Axes inverse(const Axes& order);
/// From the front. A tensor without axes counts as having one.
std::int64_t axis_of(std::int64_t axis, std::size_t rank);
/// Of [batch, channels, ...].
Axes all_but_channels(const Tensor& x);

bool is_floating(const Tensor& x);
/// The largest float32 counts too.
bool is_infinite(double value);
Tensor number(double value);
Tensor zero(DType dtype);
/// As int64, unless it is floating. A result that is then written to a narrower type wraps.
Tensor widened(const Tensor& x);
/// The smallest positive number at the precision that `x` will have.
double unit_of(const Tensor& x);
/// Moves the session of `x` to 32 fractional bits, if it chooses its own range.
void expect_small_values(const Tensor& x);

Tensor reshaped(const Tensor& x, const Shape& shape);
Tensor expanded(const Tensor& x, const Shape& shape);
Tensor permuted(const Tensor& x, const Axes& order);
Tensor moved_axis(const Tensor& x, std::int64_t from, std::int64_t to);
/// With a new axis of size 1 there.
Tensor unsqueezed(const Tensor& x, std::int64_t axis);
/// A vector that lies along `axis` of that many.
Tensor along(const Tensor& vector, std::int64_t axis, std::size_t rank);
/// A negative amount cuts.
Tensor pad_axis(const Tensor& x, std::int64_t axis, std::int64_t before, std::int64_t after);
Tensor flipped(const Tensor& x, std::int64_t axis);
/// Piece `index` of the last axis, whose pieces have `size` elements.
Tensor piece(const Tensor& x, std::int64_t index, std::int64_t size);

/// `x` where `mask` holds, and 0 elsewhere.
Tensor masked(const Tensor& mask, const Tensor& x);
/// `x` once it owes no truncation, so that what it meets may be as large as any input.
Tensor truncated(const Tensor& x);
/// `x` + `y` in the type of `x`.
Tensor plus_in_type(const Tensor& x, const Tensor& y);
/// Costs nothing if `factor` is 1.
Tensor scaled(const Tensor& x, double factor);

Tensor take_rows(const Tensor& x, std::int64_t axis, const Shape& indices);
/// The adjoint of that: adds each row of `x` to its place among `size`. No communication.
Tensor add_rows(const Tensor& x, std::int64_t axis, const Shape& indices, std::int64_t size);
/// The same for a vector of secret indices that are not negative, as a matrix product.
Tensor add_rows(const Tensor& x, std::int64_t axis, const Tensor& indices, std::int64_t size);

}  // namespace tercet::backend
