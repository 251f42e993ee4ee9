// Batch, layer and group norm.

#include <algorithm>

#include "base/require.h"
#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

/// The statistics keep their axes.
struct Normal {
  Tensor mean, variance, inverse, values;
};

Normal normal_with(Call& c, const Tensor& deviations, const Tensor& mean, const Tensor& variance) {
  const Tensor inverse = rsqrt(variance + std::max(c.number("eps"), 2 * unit_of(deviations)));
  return {mean, variance, inverse, deviations * inverse};
}

Normal normal_over(Call& c, const Tensor& x, const Axes& axes) {
  const Tensor centre = mean(x, axes, KeepDims::yes), deviations = x - centre;
  return normal_with(c, deviations, centre, mean(deviations * deviations, axes, KeepDims::yes));
}

/// What the forward pass left with its inverse deviations, which are the argument `name`.
Normal kept_normal(Call& c, Call::Name name) {
  const auto* normal = c.kept<Normal>(name, "normal");
  require(normal != nullptr,
          "a norm's backward pass needs the very tensors that its forward pass gave");
  return *normal;
}

/// Through the normalisation itself.
Tensor input_gradient(const Normal& normal, const Tensor& gradient, const Axes& axes) {
  const Tensor slope = mean(gradient * normal.values, axes, KeepDims::yes);
  return (gradient - mean(gradient, axes, KeepDims::yes) - normal.values * slope) * normal.inverse;
}

/// The same for a channel, whose elements all feed one weight's gradient. The rounding of a mean
/// would add up over them, so this divides last, and each element rounds on its own.
Tensor channel_gradient(const Normal& normal, const Tensor& gradient, const Axes& axes) {
  const Tensor sums = sum(gradient, axes, KeepDims::yes) +
                      normal.values * sum(gradient * normal.values, axes, KeepDims::yes);
  return (gradient - sums / (count_of(gradient.shape()) / gradient.shape()[1])) * normal.inverse;
}

/// The argument `name`, with an entry for each channel of `x` if `by_channel`.
Tensor parameter(Call& c, Call::Name name, const Tensor& x, bool by_channel) {
  return by_channel ? along(c.tensor(name), 1, x.rank()) : c.tensor(name);
}

Tensor weighted(Call& c, const Tensor& x, bool by_channel) {
  return c.has("weight") ? x * parameter(c, "weight", x, by_channel) : x;
}

Tensor affine(Call& c, const Tensor& x, bool by_channel) {
  Tensor y = weighted(c, x, by_channel);
  return c.has("bias") ? y + parameter(c, "bias", x, by_channel) : y;
}

void follow(Call& c, Call::Name name, const Tensor& value) {
  if (!c.has(name)) return;
  const Tensor old = c.tensor(name);
  c.update(name, old + (reshape(value, {-1}) - old) * c.tensor("momentum"));
}

Results batch_norm(Call& c) {
  c.ignore("momentum");
  const Tensor x = c.tensor("input");
  const bool trains = c.integer("training") == 1;
  const auto running = [&](Call::Name name) { return parameter(c, name, x, true); };
  const Normal normal = trains ? normal_over(c, x, all_but_channels(x))
                               : normal_with(c, x - running("running_mean"),
                                             running("running_mean"), running("running_var"));
  if (trains) {
    const auto count = static_cast<double>(count_of(x.shape())) / static_cast<double>(x.shape()[1]);
    follow(c, "running_mean", normal.mean);
    follow(c, "running_var", normal.variance * (count / std::max(count - 1, 1.0)));
  }
  c.keep(2, "normal", normal);
  return {affine(c, normal.values, true), reshape(normal.mean, {-1}),
          reshape(normal.inverse, {-1})};
}

Results batch_norm_backward(Call& c) {
  for (const char* name : {"running_mean", "running_var", "save_mean", "eps"}) c.ignore(name);
  const Normal normal = kept_normal(c, "save_invstd");
  const Tensor gradient = c.tensor("grad_out"), inner = weighted(c, gradient, true);
  const Axes axes = all_but_channels(gradient);
  return {c.integer("train") == 1 ? channel_gradient(normal, inner, axes) : inner * normal.inverse,
          sum(gradient * normal.values, axes), sum(gradient, axes)};
}

Axes last_axes(Call& c) {
  Axes axes = counting(std::ssize(c.shape("input")));
  axes.erase(axes.begin(), axes.end() - std::ssize(c.list("normalized_shape")));
  return axes;
}

Results layer_normal(Call& c) {
  const Tensor x = c.tensor("input");
  const Normal normal = normal_over(c, x, last_axes(c));
  c.keep(2, "normal", normal);
  // Tercet's own has a wider range, but does not give what a backward pass needs.
  const Tensor y =
      c.needs_gradient() ? normal.values : layer_norm(x, last_axes(c), c.number("eps"));
  return {affine(c, y, false), normal.mean, normal.inverse};
}

Results layer_normal_backward(Call& c) {
  c.ignore("bias");
  const Normal normal = kept_normal(c, "rstd");
  const Tensor gradient = c.tensor("grad_out");
  const Axes axes = last_axes(c), rows = counting(gradient.rank() - std::ssize(axes));
  const auto over_rows = [&](const Tensor& x) { return rows.empty() ? x : sum(x, rows); };
  return {input_gradient(normal, weighted(c, gradient, false), axes),
          over_rows(gradient * normal.values), over_rows(gradient)};
}

/// [batch, groups, the elements of a group]
Tensor in_groups(Call& c, const Tensor& x) {
  const std::int64_t groups = c.integer("group");
  return reshape(x, {c.integer("N"), groups, c.integer("C") / groups * c.integer("HxW")});
}

Results group_norm(Call& c) {
  const Tensor x = c.tensor("input");
  const Normal normal = normal_over(c, in_groups(c, x), {2});
  c.keep(2, "normal", normal);
  const Dims statistics{c.integer("N"), c.integer("group")};
  return {affine(c, reshape(normal.values, x.dims()), true), reshape(normal.mean, statistics),
          reshape(normal.inverse, statistics)};
}

Results group_norm_backward(Call& c) {
  const Normal normal = kept_normal(c, "rstd");
  const Tensor gradient = c.tensor("grad_out");
  const Axes axes = all_but_channels(gradient);
  const Tensor inner = in_groups(c, weighted(c, gradient, true));
  return {reshape(input_gradient(normal, inner, {2}), gradient.dims()),
          sum(gradient * reshape(normal.values, gradient.dims()), axes), sum(gradient, axes)};
}

}  // namespace

Kernels normalization_kernels() {
  return {
      {"native_batch_norm", batch_norm},   {"native_batch_norm_backward", batch_norm_backward},
      {"native_layer_norm", layer_normal}, {"native_layer_norm_backward", layer_normal_backward},
      {"native_group_norm", group_norm},   {"native_group_norm_backward", group_norm_backward}};
}

}  // namespace tercet::backend
