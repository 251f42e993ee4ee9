// Softmax and losses.

#include "base/require.h"
#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

enum class LossReduction { none, mean, sum };

LossReduction loss_reduction(Call& c) { return static_cast<LossReduction>(c.integer("reduction")); }

Tensor reduced(Call& c, const Tensor& losses) {
  if (loss_reduction(c) == LossReduction::none) return losses;
  return loss_reduction(c) == LossReduction::mean ? mean(losses) : sum(losses);
}

/// The gradient that reaches each element's loss.
Tensor incoming(Call& c, const Shape& shape) {
  const auto count = static_cast<double>(count_of(shape));
  return scaled(c.tensor("grad_output"), loss_reduction(c) == LossReduction::mean ? 1 / count : 1);
}

Tensor weighted(Call& c, const Tensor& x) { return c.has("weight") ? x * c.tensor("weight") : x; }

Tensor error_of(Call& c) { return c.tensor("self") - c.tensor("target"); }

/// The slope of the Huber loss, or of the smooth L1 loss, which is that divided by its `beta`.
Tensor huber_slope(Call& c, const Tensor& error) {
  if (c.has("delta")) return clamp(error, -c.tensor("delta"), c.tensor("delta"));
  const double beta = c.number("beta");
  return beta == 0 ? sign(error) : clamp(scaled(error, 1 / beta), number(-1), number(1));
}

Tensor huber(Call& c) {
  require(c.number("delta", 1) > 0 && c.number("beta") >= 0,
          "a loss's `delta` must be positive, and its `beta` must not be negative");
  const Tensor error = error_of(c), slope = huber_slope(c, error);
  return reduced(c, slope * (error - slope * (c.number("beta", 1) / 2)));
}

Tensor huber_backward(Call& c) {
  const Tensor error = error_of(c);
  return huber_slope(c, error) * incoming(c, error.shape());
}

/// LibTorch stops a logarithm at -100. Here it stops at that of one unit.
Tensor at_least_a_unit(const Tensor& x) { return maximum(x, number(unit_of(x))); }

Tensor binary_entropy(Call& c) {
  const Tensor p = c.tensor("self");
  const Tensor logs = log(at_least_a_unit(concatenate({unsqueezed(p, 0), unsqueezed(1 - p, 0)})));
  const Tensor yes = reshape(slice(logs, 0, 0, 1), p.dims()),
               no = reshape(slice(logs, 0, 1), p.dims());
  return reduced(c, weighted(c, c.tensor("target") * (no - yes) - no));
}

Tensor binary_entropy_backward(Call& c) {
  const Tensor p = c.tensor("self");
  return weighted(c, error_of(c) / at_least_a_unit(p - p * p)) * incoming(c, p.shape());
}

/// Both keep the axis of the classes.
struct Labels {
  std::int64_t axis;
  Tensor marks;
  /// Of each row. That of an ignored label is 0.
  Tensor weights;
};

Labels labels_of(Call& c) {
  const Shape shape = c.shape("self");
  const std::int64_t axis = shape.size() == 1 ? 0 : 1, classes = shape.at(axis);
  Shape rows = shape;
  rows.erase(rows.begin() + axis);
  require(count_of(c.shape("target")) == count_of(rows) && (axis == 0 || c.shape("target") == rows),
          "nll_loss: labels of shape {} do not suit scores of shape {}", text_of(c.shape("target")),
          text_of(shape));
  const std::int64_t ignored = c.integer("ignore_index");
  c.require_labels("target", classes, ignored);

  // What this costs must not depend on whether any label is ignored.
  const Tensor target = reshaped(c.tensor("target"), rows);
  const Tensor counts = not_equal(target, constant(Array::scalar(ignored)));
  const Tensor marks = moved_axis(one_hot(masked(counts, target), classes), -1, axis);
  const Tensor weights =
      c.has("weight")
          ? sum(masked(marks, along(c.tensor("weight"), axis, shape.size())), {axis}, KeepDims::yes)
          : number(1);
  return {axis, marks, masked(unsqueezed(counts, axis), weights)};
}

Results log_likelihood(Call& c) {
  const Labels labels = labels_of(c);
  c.keep(1, "labels", labels);
  const Tensor losses =
      -sum(masked(labels.marks, c.tensor("self")), {labels.axis}, KeepDims::yes) * labels.weights;
  const Tensor total = sum(labels.weights);
  if (loss_reduction(c) == LossReduction::none) return {sum(losses, {labels.axis}), total};
  return {loss_reduction(c) == LossReduction::mean ? sum(losses) / total : sum(losses), total};
}

/// A gradient that is -`weights`·`factor` at each row's label, and zero elsewhere.
struct Picked {
  Labels labels;
  Tensor weights, factor;
};

Tensor log_likelihood_backward(Call& c) {
  c.ignore("weight");
  c.ignore("ignore_index");
  const Labels labels = c.recall("total_weight", "labels", [&] { return labels_of(c); });
  Tensor weights = labels.weights, factor = incoming(c, weights.shape());
  if (loss_reduction(c) == LossReduction::none) factor = unsqueezed(factor, labels.axis);
  // The secret quotient is near 1, since one over a large total would lose its digits.
  if (loss_reduction(c) == LossReduction::mean)
    weights = weights * (static_cast<double>(count_of(weights.shape())) / c.tensor("total_weight"));
  c.keep(0, "picked", Picked{labels, weights, factor});
  return masked(labels.marks, -(weights * factor));
}

std::int64_t row_axis(Call& c, Call::Name name) {
  return axis_of(c.integer("dim"), c.shape(name).size());
}

Tensor soft_max(Call& c) {
  c.ignore("half_to_float");
  return softmax(c.tensor("self"), row_axis(c, "self"));
}

Tensor soft_max_backward(Call& c) {
  const Tensor p = c.tensor("output"), terms = c.tensor("grad_output") * p;
  return terms - p * sum(terms, {row_axis(c, "output")}, KeepDims::yes);
}

/// Tercet works out the exponentials of a tensor once, for both kinds of softmax.
Tensor log_soft_max(Call& c) {
  c.ignore("half_to_float");
  const Tensor x = c.tensor("self");
  if (c.needs_gradient()) c.keep(0, "softmax", softmax(x, row_axis(c, "self")));
  return log_softmax(x, row_axis(c, "self"));
}

Tensor log_soft_max_backward(Call& c) {
  const std::int64_t axis = row_axis(c, "output");
  const Tensor p = c.recall("output", "softmax", [&] { return exp(c.tensor("output")); });
  const Tensor gradient = c.tensor("grad_output");
  const auto* picked = c.kept<Picked>("grad_output", "picked");
  if (picked != nullptr && picked->labels.axis == axis)
    return (p - picked->labels.marks) * picked->weights * picked->factor;
  return gradient - p * sum(gradient, {axis}, KeepDims::yes);
}

}  // namespace

Kernels loss_kernels() {
  return {
      {"_softmax", soft_max},
      {"_safe_softmax", soft_max},
      {"_softmax_backward_data", soft_max_backward},
      {"_log_softmax", log_soft_max},
      {"_log_softmax_backward_data", log_soft_max_backward},
      {"mse_loss", +[](Call& c) { return reduced(c, pow(error_of(c), 2)); }},
      {"mse_loss_backward",
       +[](Call& c) {
         const Tensor error = error_of(c);
         return error * (incoming(c, error.shape()) * 2);
       }},
      {"huber_loss", huber},
      {"huber_loss_backward", huber_backward},
      {"smooth_l1_loss", huber},
      {"smooth_l1_loss_backward", huber_backward},
      {"binary_cross_entropy", binary_entropy},
      {"binary_cross_entropy_backward", binary_entropy_backward},
      {"nll_loss_forward", log_likelihood},
      {"nll_loss2d_forward", log_likelihood},
      {"nll_loss_backward", log_likelihood_backward},
      {"nll_loss2d_backward", log_likelihood_backward},
  };
}

}  // namespace tercet::backend
