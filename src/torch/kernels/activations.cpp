// Activations. Where a backward pass may follow, each leaves it the comparisons and exponentials.

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "base/require.h"
#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

std::string above_key(double threshold) { return fmt::format("above {}", threshold); }

Tensor above(Call& c, double threshold, Call::Name name = "self") {
  if (is_infinite(threshold)) return constant(Array::scalar(threshold < 0));
  return c.recall(name, above_key(threshold),
                  [&] { return greater(c.tensor(name), number(threshold)); });
}

Tensor below(Call& c, double threshold) {
  if (is_infinite(threshold)) return constant(Array::scalar(threshold > 0));
  return c.recall("self", fmt::format("below {}", threshold),
                  [&] { return less(c.tensor("self"), number(threshold)); });
}

/// For an activation that keeps the sign, and whose backward pass gets its result.
Tensor positive_part(Call& c) {
  if (!c.needs_gradient()) return relu(c.tensor("self"));
  const auto [values, is_positive] = rectify(c.tensor("self"));
  c.keep(0, above_key(0), is_positive);
  return values;
}

Tensor leaky_relu(Call& c) {
  const Tensor x = c.tensor("self"), slope = c.tensor("negative_slope");
  if (!c.needs_gradient()) {
    const Tensor part = relu(x);
    return part + (x - part) * slope;
  }
  if (c.number("negative_slope") > 0) c.keep(0, above_key(0), above(c, 0));
  return where(above(c, 0), x, x * slope);
}

/// In place, only the result is left, and it must have the input's sign.
void require_sign_kept(Call& c, Call::Name is_result, Call::Name slope) {
  require(c.integer(is_result) == 0 || c.number(slope) >= 0,
          "an activation whose `{}` is negative has no gradient in place; set inplace to false",
          slope);
}

Tensor leaky_relu_backward(Call& c) {
  require_sign_kept(c, "self_is_result", "negative_slope");
  const Tensor gradient = c.tensor("grad_output");
  return where(above(c, 0), gradient, gradient * c.tensor("negative_slope"));
}

Results prelu_backward(Call& c) {
  const Tensor gradient = c.tensor("grad_output"), is_positive = above(c, 0);
  return {where(is_positive, gradient, gradient * c.tensor("weight")),
          gradient * masked(logical_not(is_positive), c.tensor("self"))};
}

/// Where the hard sigmoid rises.
Tensor is_on_ramp(Call& c) { return logical_and(above(c, -3), below(c, 3)); }

/// 0 up to -3, `ramp` up to 3, and `top` from there on.
Tensor with_ramp(Call& c, const Tensor& ramp, const Tensor& top) {
  return where(below(c, 3), masked(above(c, -3), ramp), top);
}

Tensor hardswish(Call& c) {
  const Tensor x = c.tensor("self"), small = masked(is_on_ramp(c), x);
  return where(below(c, 3), small * (small / 6 + 0.5), x);
}

Tensor hardtanh(Call& c) {
  Tensor x = c.tensor("self");
  if (c.infinite_sign("min_val") >= 0) {
    const Tensor low = cast(c.tensor("min_val"), x.dtype());
    x = c.needs_gradient() ? where(above(c, c.number("min_val")), x, low) : maximum(x, low);
  }
  if (c.infinite_sign("max_val") > 0) return x;
  const Tensor high = cast(c.tensor("max_val"), x.dtype());
  return c.needs_gradient() ? where(below(c, c.number("max_val")), x, high) : minimum(x, high);
}

Tensor hardtanh_backward(Call& c) {
  return masked(logical_and(above(c, c.number("min_val")), below(c, c.number("max_val"))),
                c.tensor("grad_output"));
}

/// exp(min(x, 0)·input_scale)
Tensor elu_exponential(Call& c, Call::Name name) {
  return c.recall(name, fmt::format("elu {}", c.number("input_scale")), [&] {
    return exp(
        scaled(masked(logical_not(above(c, 0, name)), c.tensor(name)), c.number("input_scale")));
  });
}

Tensor elu(Call& c) {
  const Tensor negative_part = scaled(elu_exponential(c, "self") - 1, c.number("alpha"));
  return scaled(masked(above(c, 0), c.tensor("self")) + negative_part, c.number("scale"));
}

Tensor elu_backward(Call& c) {
  require_sign_kept(c, "is_result", "alpha");
  const char* name = "self_or_result";
  const double scale = c.number("scale"), depth = c.number("alpha") * scale;
  const Tensor curve = c.integer("is_result") == 1 ? c.tensor(name) + depth
                                                   : scaled(elu_exponential(c, name), depth);
  return c.tensor("grad_output") *
         where(above(c, 0, name), number(scale), scaled(curve, c.number("input_scale")));
}

Tensor logistic(Call& c, double factor = 1) {
  return c.recall("self", fmt::format("sigmoid {}", factor),
                  [&] { return sigmoid(scaled(c.tensor("self"), factor)); });
}

bool is_approximate(Call& c) { return c.text("approximate") == "tanh"; }

/// Beyond it GELU is flat or straight, and a square or cube could leave the range.
Tensor near_zero(const Tensor& x) { return clamp(x, number(-8), number(8)); }

constexpr double gelu_slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi, gelu_cubic = 0.044715;

Tensor gelu_backward(Call& c) {
  const Tensor x = near_zero(c.tensor("self")), square = x * x;
  if (!is_approximate(c)) {
    const Tensor density = exp(square * -0.5) * (gelu_slope / 2);
    return c.tensor("grad_output") * (0.5 + erf(x * (std::numbers::sqrt2 / 2)) * 0.5 + x * density);
  }
  const Tensor t = tanh(x * (gelu_slope + square * (gelu_slope * gelu_cubic)));
  const Tensor inner = x * (gelu_slope + square * (3 * gelu_slope * gelu_cubic));
  return c.tensor("grad_output") * ((1 + t + (1 - t * t) * inner) * 0.5);
}

Tensor silu_backward(Call& c) {
  const Tensor s = logistic(c);
  return c.tensor("grad_output") * (s + s * (1 - s) * c.tensor("self"));
}

/// Past the threshold LibTorch takes x itself. From 20 on, no unit tells the two apart.
std::optional<Tensor> is_straight(Call& c) {
  if (c.number("threshold") >= 20) return std::nullopt;
  return greater(scaled(c.tensor("self"), c.number("beta")), c.tensor("threshold"));
}

Tensor soft_plus(Call& c) {
  const Tensor x = c.tensor("self");
  Tensor y = scaled(softplus(scaled(x, c.number("beta"))), 1 / c.number("beta"));
  const std::optional<Tensor> straight = is_straight(c);
  return straight ? where(*straight, x, y) : y;
}

Tensor soft_plus_backward(Call& c) {
  const Tensor slope = logistic(c, c.number("beta"));
  const std::optional<Tensor> straight = is_straight(c);
  return c.tensor("grad_output") * (straight ? where(*straight, number(1), slope) : slope);
}

}  // namespace

Kernels activation_kernels() {
  return elementwise({
      {"relu", positive_part},
      {"threshold",
       +[](Call& c) {
         return where(above(c, c.number("threshold")),
                      c.maskable(c.tensor("self"), "self", "value"), c.filler("value"));
       }},
      {"threshold_backward",
       +[](Call& c) { return masked(above(c, c.number("threshold")), c.tensor("grad_output")); }},
      {"leaky_relu", leaky_relu},
      {"leaky_relu_backward", leaky_relu_backward},
      {"_prelu_kernel",
       +[](Call& c) {
         return where(above(c, 0), c.tensor("self"), c.tensor("self") * c.tensor("weight"));
       }},
      {"_prelu_kernel_backward", prelu_backward},
      {"hardsigmoid", +[](Call& c) { return with_ramp(c, c.tensor("self") / 6 + 0.5, number(1)); }},
      {"hardsigmoid_backward",
       +[](Call& c) { return masked(is_on_ramp(c), c.tensor("grad_output")) / 6; }},
      {"hardswish", hardswish},
      {"hardswish_backward",
       +[](Call& c) {
         return c.tensor("grad_output") * with_ramp(c, c.tensor("self") / 3 + 0.5, number(1));
       }},
      {"hardtanh", hardtanh},
      {"hardtanh_backward", hardtanh_backward},
      {"elu", elu},
      {"elu_backward", elu_backward},
      {"sigmoid", +[](Call& c) { return sigmoid(c.tensor("self")); }},
      {"sigmoid_backward",
       +[](Call& c) {
         const Tensor y = c.tensor("output");
         return c.tensor("grad_output") * (y - y * y);
       }},
      {"tanh", +[](Call& c) { return tanh(c.tensor("self")); }},
      {"tanh_backward",
       +[](Call& c) { return c.tensor("grad_output") * (1 - pow(c.tensor("output"), 2)); }},
      {"gelu",
       +[](Call& c) { return gelu(c.tensor("self"), is_approximate(c) ? Gelu::tanh : Gelu::erf); }},
      {"gelu_backward", gelu_backward},
      {"silu",
       +[](Call& c) {
         return c.needs_gradient() ? c.tensor("self") * logistic(c) : silu(c.tensor("self"));
       }},
      {"silu_backward", silu_backward},
      {"softplus", soft_plus},
      {"softplus_backward", soft_plus_backward},
      {"log_sigmoid_forward",
       +[](Call& c) {
         return Results{-softplus(-c.tensor("self")), number(0)};
       }},
      {"log_sigmoid_backward",
       +[](Call& c) { return c.tensor("grad_output") * (1 - logistic(c)); }},
  });
}

}  // namespace tercet::backend
