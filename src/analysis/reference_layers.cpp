// Products and sliding windows, by their definitions.

#include <algorithm>
#include <numeric>

#include "analysis/reference_step.h"
#include "base/shapes.h"
#include "base/threads.h"
#include "base/window.h"
#include "plan/shape_rules.h"

namespace tercet::measure::reference {
namespace {

/// What a tap reads if it is not an element: padding, or the overhang beyond the padding.
constexpr std::int64_t padding = -1;
constexpr std::int64_t overhang = -2;

Shape spatial_part(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

/// For each tap of the kernel and then each place, the offset that it reads within one channel.
std::vector<std::int64_t> offsets_of(const Shape& image, const Shape& kernel, const Window& window,
                                     const Shape& places) {
  const Shape tap_strides = strides_of(kernel);
  const Shape place_strides = strides_of(places);
  const std::int64_t place_count = element_count(places);
  std::vector<std::int64_t> offsets(element_count(kernel) * place_count);
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const Slide slide(window, axis, image[axis], kernel[axis]);
    for (std::int64_t i = 0; i < std::ssize(offsets); ++i) {
      const std::int64_t position =
          slide.position(i % place_count / place_strides[axis] % places[axis],
                         i / place_count / tap_strides[axis] % kernel[axis]);
      if (position >= slide.size + slide.pad_after) {
        offsets[i] = overhang;
      } else if (offsets[i] >= 0) {
        offsets[i] = slide.inside(position) ? offsets[i] * slide.size + position : padding;
      }
    }
  }
  return offsets;
}

struct Sizes {
  std::int64_t rows, inner, columns;
};

/// Adds the product of two row-major matrices to `result`, a block of `right` at a time, so that
/// the block stays in the cache for all rows.
void add_product(const double* left, const double* right, double* result, Sizes sizes) {
  constexpr std::int64_t block = 128;
  const std::int64_t stride = sizes.columns;
  parallel_for(divide_up(sizes.columns, block), [&](std::int64_t part) {
    const std::int64_t width = std::min(block, sizes.columns - part * block);
    for (std::int64_t start = 0; start < sizes.inner; start += block) {
      const std::int64_t end = std::min(start + block, sizes.inner);
      for (std::int64_t row = 0; row < sizes.rows; ++row) {
        double* __restrict sums = result + row * stride + part * block;
        const double* x = left + row * sizes.inner;
        std::int64_t k = start;
        for (; k + 4 <= end; k += 4) {
          const double* y = right + k * stride + part * block;
          for (std::int64_t j = 0; j < width; ++j) {
            sums[j] += x[k] * y[j] + x[k + 1] * y[stride + j] + x[k + 2] * y[2 * stride + j] +
                       x[k + 3] * y[3 * stride + j];
          }
        }
        for (; k < end; ++k) {
          const double* y = right + k * stride + part * block;
          for (std::int64_t j = 0; j < width; ++j) sums[j] += x[k] * y[j];
        }
      }
    }
  });
}

Array matmul(const Step& step) {
  Sizes sizes{step.shape.end()[-2], step.x().shape().back(), step.shape.back()};
  Shape left_shape = step.shape;
  Shape right_shape = step.shape;
  left_shape.back() = right_shape.end()[-2] = sizes.inner;
  Numbers result(element_count(step.shape));
  const bool is_shared = step.operands[1].size() == sizes.inner * sizes.columns;
  if (is_shared) sizes.rows = std::ssize(result) / sizes.columns;  // then it is one product
  const Array left = broadcast(step.x(), left_shape);
  const Array right = is_shared ? step.operands[1] : broadcast(step.operands[1], right_shape);
  for (std::int64_t i = 0; i * sizes.rows * sizes.columns < std::ssize(result); ++i) {
    add_product(numbers_of(left).data() + i * sizes.rows * sizes.inner,
                numbers_of(right).data() + i * sizes.inner * sizes.columns,
                &result[i * sizes.rows * sizes.columns], sizes);
  }
  return step.result(result);
}

/// For each image and group, its filters times the matrix of its patches.
Array conv(const Step& step) {
  const Array& filters = step.operands[1];
  const Shape image = spatial_part(step.x().shape());
  const Shape kernel = spatial_part(filters.shape());
  const Shape places = spatial_part(step.shape);
  const auto offsets = offsets_of(image, kernel, plan::window_of(step.attributes), places);
  const std::int64_t groups = step.number("groups");
  const std::int64_t channels = filters.shape()[1];
  const std::int64_t area = element_count(image);
  const Sizes sizes{step.shape[1] / groups, channels * element_count(kernel),
                    element_count(places)};
  Numbers result(element_count(step.shape));
  Numbers patches(sizes.inner * sizes.columns);
  for (std::int64_t i = 0; i < step.shape[0] * groups; ++i) {
    auto next = patches.begin();
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const Run plane = numbers_of(step.x()).subspan((i * channels + channel) * area, area);
      for (const std::int64_t offset : offsets) *next++ = offset >= 0 ? plane[offset] : 0;
    }
    add_product(numbers_of(filters).data() + i % groups * sizes.rows * sizes.inner, patches.data(),
                &result[i * sizes.rows * sizes.columns], sizes);
  }
  return step.result(result);
}

/// `summarise` gets the elements of each window, and how many of its taps are padding.
template <class Summarise>
Array pool(const Step& step, Summarise summarise) {
  const Run image = numbers_of(step.x());
  const auto offsets = offsets_of(spatial_part(step.x().shape()), step.list("kernel"),
                                  plan::window_of(step.attributes), spatial_part(step.shape));
  const std::int64_t area = element_count(spatial_part(step.x().shape()));
  const std::int64_t places = element_count(spatial_part(step.shape));
  Numbers result(element_count(step.shape));
  Numbers elements;
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    elements.clear();
    std::size_t padded = 0;
    for (std::int64_t tap = i % places; tap < std::ssize(offsets); tap += places) {
      if (offsets[tap] >= 0) elements.push_back(image[i / places * area + offsets[tap]]);
      if (offsets[tap] == padding) ++padded;
    }
    result[i] = summarise(elements, padded);
  }
  return step.result(result);
}

Array max_pool(const Step& step) {
  return pool(step, [](const Numbers& elements, std::size_t) {
    return std::accumulate(elements.begin(), elements.end(), -HUGE_VAL, larger);
  });
}

Array average_pool(const Step& step) {
  const bool counts_padding = step.number("count_padding") == 1;
  return pool(step, [&](const Numbers& elements, std::size_t padded) {
    return std::accumulate(elements.begin(), elements.end(), 0.0) /
           static_cast<double>(elements.size() + (counts_padding ? padded : 0));
  });
}

}  // namespace

Rules layer_rules() {
  return {
      {"matmul", matmul}, {"conv", conv}, {"max_pool", max_pool}, {"average_pool", average_pool}};
}

}  // namespace tercet::measure::reference
