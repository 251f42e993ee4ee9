#include "io/pixels.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/dtype.h"
#include "base/gather.h"
#include "base/require.h"
#include "base/shapes.h"
#include "io/array_files.h"

namespace tercet::io {
namespace {

/// A pixel becomes (sample / white - mean) / deviation.
struct Scale {
  std::string_view name;
  std::array<double, 3> mean, deviation;
};

constexpr double step = 1.0 / 255;
constexpr std::array<Scale, 4> scales{{{"unit", {0, 0, 0}, {1, 1, 1}},
                                       {"signed", {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}},
                                       {"byte", {0, 0, 0}, {step, step, step}},
                                       {"imagenet", {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}}}};

bool fits(const Shape& shape, const Shape& expected) {
  return std::ranges::equal(shape, expected, [](std::int64_t size, std::int64_t wanted) {
    return wanted == any_size || wanted == size;
  });
}

/// With or without an axis for the batch, and for a grey picture's one channel.
std::optional<Shape> fitted(const std::vector<Shape>& shapes, const Shape& expected) {
  for (Shape shape : shapes) {
    if (fits(shape, expected)) return shape;
    shape.insert(shape.begin(), 1);
    if (fits(shape, expected)) return shape;
  }
  return std::nullopt;
}

/// The shapes with the colours first, with them last and with none, where they are expected.
struct Layouts {
  std::optional<Shape> first, last, grey;

  bool any() const { return first || last || grey; }
};

Layouts layouts_of(std::int64_t height, std::int64_t width, const Shape& expected) {
  return {fitted({{3, height, width}}, expected), fitted({{height, width, 3}}, expected),
          fitted({{1, height, width}, {height, width, 1}, {height, width}, {height * width}},
                 expected)};
}

Layouts required_layouts(std::int64_t height, std::int64_t width, const Shape& expected) {
  Layouts layouts = layouts_of(height, width, expected);
  require(layouts.any(),
          "it has {} rows of {} pixels, which do not make the shape {}; resize it as the model's "
          "training did",
          height, width, describe(expected));
  return layouts;
}

}  // namespace

void require_size(std::int64_t height, std::int64_t width, const Shape& expected) {
  const std::int64_t turned_height = width, turned_width = height;
  if (!layouts_of(turned_height, turned_width, expected).any())
    required_layouts(height, width, expected);
}

Array arrange_pixels(const Array& pixels, const Shape& expected) {
  const std::int64_t height = pixels.shape()[0], width = pixels.shape()[1];
  const auto [first, last, grey] = required_layouts(height, width, expected);
  require(!(first && last), "the shape {} could have the colours first or last; give a .npy file",
          describe(expected));
  // An open size that could be three colours is a batch if the picture fits without it.
  const bool names_colours = std::ranges::count(expected, 3) > 0 || !grey;
  if (last && names_colours) return pixels.reshape(*last);
  const Array planes = Gather(pixels.shape()).transpose({2, 0, 1}).apply(pixels);
  if (first && names_colours) return planes.reshape(*first);

  std::vector<float> values = planes.to_vector<float>();
  require(std::equal(values.begin() + height * width, values.end(), values.begin()),
          "it has colours, and the shape {} has one channel; convert it to grey as the model's "
          "training did",
          describe(expected));
  values.resize(height * width);
  return {*grey, values};
}

Array as_input(const Pixels& pixels, const Shape& expected, DType dtype, std::string_view scale) {
  Array raw = arrange_pixels(pixels.samples, expected);
  if (scale.empty() && !is_floating(dtype)) scale = element_size(dtype) == 1 ? "byte" : "raw";
  if (scale == "raw" || (scale == "byte" && pixels.white == UINT8_MAX)) return raw;
  const auto* found = std::ranges::find(scales, scale, &Scale::name);
  require(
      found != scales.end(),
      "a model does not say how its pixels are scaled, so add that to the file's name: :unit for "
      "0 to 1, :signed for -1 to 1, :byte for 0 to 255, :imagenet, or :raw for the file's own "
      "samples");
  require(scale != "imagenet" || raw.size() == pixels.samples.size(),
          ":imagenet is for three colours, and the shape {} has one", describe(expected));
  std::vector<float> values = pixels.samples.to_vector<float>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double brightness = static_cast<double>(values[i]) / pixels.white;
    values[i] =
        static_cast<float>((brightness - found->mean.at(i % 3)) / found->deviation.at(i % 3));
  }
  return arrange_pixels(Array(pixels.samples.shape(), values), expected);
}

}  // namespace tercet::io
