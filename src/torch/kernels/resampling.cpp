// Interpolation, and padding with an image's own elements. Both work on the last `Rank` axes, one
// at a time, and a kernel that gets "grad_output" is the backward one.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/require.h"
#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

/// One term of each result along an axis: where it comes from, and its weight unless all are 1.
struct Tap {
  Shape positions;
  std::vector<double> weights;
};
using Taps = std::vector<Tap>;

/// The axis had `size` elements before the forward pass.
Tensor resampled(const Tensor& x, std::int64_t axis, std::int64_t size, const Taps& taps,
                 bool is_backward) {
  std::optional<Tensor> total;
  for (const auto& [positions, weights] : taps) {
    Tensor term = is_backward ? x : take_rows(x, axis, positions);
    if (!weights.empty())
      term = term * along(constant(Array({std::ssize(weights)}, weights)), axis, x.rank());
    if (is_backward) term = add_rows(term, axis, positions, size);
    total = total ? *total + term : term;
  }
  return total.value();
}

// Padding

enum class Border { reflect, replicate };

Tap padding_tap(Border border, std::int64_t size, std::int64_t before, std::int64_t after) {
  require(size > 0 && size + before + after > 0, "pad: an axis is or becomes empty");
  require(border != Border::reflect || std::max(before, after) < size,
          "pad: a reflection must be shorter than its axis, which has the size {}", size);
  Tap tap;
  for (std::int64_t i = -before; i < size + after; ++i) {
    const std::int64_t edge = std::clamp<std::int64_t>(i, 0, size - 1);
    tap.positions.push_back(border == Border::reflect ? 2 * edge - i : edge);
  }
  return tap;
}

template <Border Kind, std::size_t Rank>
Tensor with_border(Call& c) {
  const bool is_backward = c.has("grad_output");
  const Shape shape = c.shape("self"), pads = c.list("padding", 2 * Rank);
  require(shape.size() > Rank, "pad: this mode needs a tensor with more than {} axes", Rank);
  Tensor x = c.tensor(is_backward ? "grad_output" : "self");
  for (std::size_t i = 0; i < Rank; ++i) {
    const auto axis = static_cast<std::int64_t>(shape.size() - 1 - i);
    const Tap tap = padding_tap(Kind, shape[axis], pads.at(2 * i), pads.at(2 * i + 1));
    x = resampled(x, axis, shape[axis], {tap}, is_backward);
  }
  return x;
}

// Interpolation

enum class Method { nearest, nearest_exact, linear, cubic };

struct Stretch {
  std::int64_t from, to;
  /// The scale factor that the user gave, or 0.
  double factor;
  bool aligns_corners;

  /// From one result to the next, in elements of the input.
  double step() const {
    if (aligns_corners)
      return to > 1 ? static_cast<double>(from - 1) / static_cast<double>(to - 1) : 0;
    return factor > 0 ? 1 / factor : static_cast<double>(from) / static_cast<double>(to);
  }
  std::int64_t inside(double position) const {
    return std::clamp<std::int64_t>(std::llround(position), 0, from - 1);
  }
};

/// In float32, as LibTorch does, since the last bit decides between two neighbours.
Tap nearest_tap(const Stretch& stretch, float offset) {
  Tap tap;
  for (std::int64_t i = 0; i < stretch.to; ++i) {
    const float position = (static_cast<float>(i) + offset) * static_cast<float>(stretch.step());
    tap.positions.push_back(stretch.inside(std::floor(position)));
  }
  return tap;
}

/// Keys's cubic convolution, with LibTorch's parameter.
double cubic_weight(double distance) {
  constexpr double a = -0.75;
  return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                       : a * (((distance - 5) * distance + 8) * distance - 4);
}

Taps taps_of(Method method, const Stretch& stretch) {
  if (method == Method::nearest) return {nearest_tap(stretch, 0)};
  if (method == Method::nearest_exact) return {nearest_tap(stretch, 0.5F)};
  if (method == Method::linear && stretch.from == stretch.to) return {{counting(stretch.to), {}}};
  const double offset = stretch.aligns_corners ? 0 : 0.5;
  Taps taps(method == Method::linear ? 2 : 4);
  for (std::int64_t i = 0; i < stretch.to; ++i) {
    const double centre = (static_cast<double>(i) + offset) * stretch.step() - offset;
    double position = std::floor(centre) - (method == Method::linear ? 0 : 1);
    for (Tap& tap : taps) {
      const double distance = std::abs(position - centre);
      tap.positions.push_back(stretch.inside(position));
      tap.weights.push_back(method == Method::linear ? 1 - distance : cubic_weight(distance));
      position += 1;
    }
  }
  return taps;
}

template <Method How, std::size_t Rank>
Tensor upsampled(Call& c) {
  constexpr std::array factors{"scales_d", "scales_h", "scales_w"};
  const bool is_backward = c.has("grad_output");
  Tensor x = c.tensor(is_backward ? "grad_output" : "self");
  const Shape shape = is_backward ? c.list("input_size") : x.shape();
  const Shape sizes = c.list("output_size", Rank);
  require(shape.size() == Rank + 2, "interpolate: this mode needs a tensor with {} axes", Rank + 2);
  require(How < Method::linear || is_floating(x),
          "interpolate: only the nearest modes take integers; convert the tensor to float");
  for (std::size_t i = 0; i < Rank; ++i) {
    const Stretch stretch{shape[i + 2], sizes.at(i),
                          c.number(Rank == 1 ? "scales" : factors.at(3 - Rank + i)),
                          c.integer("align_corners") == 1};
    require(stretch.from > 0 && stretch.to > 0, "interpolate: an axis is or becomes empty");
    x = resampled(x, static_cast<std::int64_t>(i) + 2, stretch.from, taps_of(How, stretch),
                  is_backward);
  }
  return x;
}

}  // namespace

Kernels resampling_kernels() {
  Kernels kernels{
      {"reflection_pad1d", with_border<Border::reflect, 1>},
      {"reflection_pad2d", with_border<Border::reflect, 2>},
      {"reflection_pad3d", with_border<Border::reflect, 3>},
      {"replication_pad1d", with_border<Border::replicate, 1>},
      {"replication_pad2d", with_border<Border::replicate, 2>},
      {"replication_pad3d", with_border<Border::replicate, 3>},
      {"upsample_nearest1d", upsampled<Method::nearest, 1>},
      {"upsample_nearest2d", upsampled<Method::nearest, 2>},
      {"upsample_nearest3d", upsampled<Method::nearest, 3>},
      {"_upsample_nearest_exact1d", upsampled<Method::nearest_exact, 1>},
      {"_upsample_nearest_exact2d", upsampled<Method::nearest_exact, 2>},
      {"_upsample_nearest_exact3d", upsampled<Method::nearest_exact, 3>},
      {"upsample_linear1d", upsampled<Method::linear, 1>},
      {"upsample_bilinear2d", upsampled<Method::linear, 2>},
      {"upsample_trilinear3d", upsampled<Method::linear, 3>},
      {"upsample_bicubic2d", upsampled<Method::cubic, 2>},
  };
  for (const Kernel& forward : Kernels(kernels))
    kernels.emplace_back(forward.name + "_backward", forward.one);
  return kernels;
}

}  // namespace tercet::backend
