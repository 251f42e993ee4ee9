// Convolution. Its gradients, and so its transpose, are convolutions too.

#include <algorithm>

#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

struct Sliding {
  Shape strides, pads, dilations;
  std::int64_t groups;
  bool is_transposed;
};

Sliding sliding_of(Call& c) {
  const std::size_t rank = c.shape("weight").size() - 2;
  return {c.list("stride", rank), c.list("padding", rank), c.list("dilation", rank),
          c.integer("groups"), c.integer("transposed") == 1};
}

Tensor forward(const Tensor& x, const Tensor& weights, const Sliding& s) {
  return conv(x, weights, {s.strides, s.dilations, s.pads, s.pads}, s.groups);
}

/// [groups·a, b, ...] becomes [groups·b, a, ...].
Tensor swapped_in_groups(const Tensor& x, std::int64_t groups) {
  Shape shape = x.shape();
  const std::int64_t a = shape[0] / groups, b = shape[1];
  shape[0] = groups * b;
  shape[1] = a;
  return reshaped(transpose(reshape(x, {groups, a, b, -1}), {0, 2, 1, 3}), shape);
}

/// Spreads each element of `gradient` back over its window, in an image of `shape`.
Tensor image_gradient(Tensor gradient, const Tensor& weights, const Shape& shape,
                      const Sliding& s) {
  Tensor filters = swapped_in_groups(weights, s.groups);
  Window window{.dilations = s.dilations};
  for (std::int64_t i = 0; i < std::ssize(s.strides); ++i) {
    const std::int64_t axis = i + 2, reach = s.dilations[i] * (weights.shape()[axis] - 1);
    filters = flipped(filters, axis);
    Shape places = counting(gradient.shape()[axis]);
    for (std::int64_t& place : places) place *= s.strides[i];
    const std::int64_t length = places.back() + 1;
    if (s.strides[i] > 1) gradient = add_rows(gradient, axis, places, length);
    const std::int64_t before = reach - s.pads[i], after = shape[axis] - length + s.pads[i];
    gradient = pad_axis(gradient, axis, std::min<std::int64_t>(before, 0),
                        std::min<std::int64_t>(after, 0));
    window.pads_before.push_back(std::max<std::int64_t>(before, 0));
    window.pads_after.push_back(std::max<std::int64_t>(after, 0));
  }
  return conv(gradient, filters, window, s.groups);
}

/// The rows of the batch are summed as channels are, with `gradient` as the filters.
Tensor filter_gradient(const Tensor& x, const Tensor& gradient, const Shape& shape,
                       const Sliding& s) {
  Shape image = x.shape();
  const Tensor by_channel = transpose(reshape(x, {image[0], s.groups, shape[1], -1}), {2, 1, 0, 3});
  image[1] = s.groups * image[0];
  image[0] = shape[1];
  const Tensor sums = conv(reshaped(by_channel, image), moved_axis(gradient, 1, 0),
                           {s.dilations, s.strides, s.pads, s.pads}, s.groups);
  Tensor filters = moved_axis(sums, 1, 0);
  for (std::int64_t axis = 2; axis < filters.rank(); ++axis)
    filters = slice(filters, axis, 0, shape[axis]);
  return filters;
}

Tensor transposed(Call& c, const Sliding& s) {
  const Shape kernel = c.shape("weight"), more = c.list("output_padding", s.strides.size());
  Shape shape = c.shape("input");
  for (std::size_t i = 0; i < s.strides.size(); ++i) {
    shape[i + 2] = (shape[i + 2] - 1) * s.strides[i] - 2 * s.pads[i] +
                   s.dilations[i] * (kernel[i + 2] - 1) + more[i] + 1;
  }
  return image_gradient(c.tensor("input"), c.tensor("weight"), shape, s);
}

Tensor convolution(Call& c) {
  c.mark_product();
  c.ignore("output_padding");
  const Sliding s = sliding_of(c);
  Tensor y = s.is_transposed ? transposed(c, s) : forward(c.tensor("input"), c.tensor("weight"), s);
  return c.has("bias") ? y + along(c.tensor("bias"), 1, y.rank()) : y;
}

Results convolution_backward(Call& c) {
  c.mark_product();
  c.ignore("output_padding");
  const Sliding s = sliding_of(c);
  const Tensor x = c.tensor("input"), weights = c.tensor("weight"), g = c.tensor("grad_output");
  const Axes others = all_but_channels(g);
  if (s.is_transposed)
    return {forward(g, weights, s), filter_gradient(g, x, weights.shape(), s), sum(g, others)};
  return {image_gradient(g, weights, x.shape(), s), filter_gradient(x, g, weights.shape(), s),
          sum(g, others)};
}

}  // namespace

Kernels convolution_kernels() {
  return {{"convolution_overrideable", convolution},
          {"convolution_backward_overrideable", convolution_backward}};
}

}  // namespace tercet::backend
