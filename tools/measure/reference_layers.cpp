#include "measure/reference_layers.h"

#include <limits>

#include "base/gather.h"
#include "base/shapes.h"
#include "base/window.h"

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

/// Adds `factor` times `count` numbers of `from` to those of `to`.
void add_scaled(double* to, double factor, const double* from, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

/// `summarise` gets the elements of each window, and how many of its taps are padding.
template <class Summarise>
Numbers pool(const Array& x, const Shape& kernel, const Window& window, const Shape& shape,
             Summarise summarise) {
  const Numbers image = x.to_vector<double>();
  const auto offsets = offsets_of(spatial_part(x.shape()), kernel, window, spatial_part(shape));
  const std::int64_t area = element_count(spatial_part(x.shape()));
  const std::int64_t places = element_count(spatial_part(shape));
  Numbers result(element_count(shape));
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
  return result;
}

}  // namespace

Numbers broadcast(const Array& x, const Shape& shape) {
  return Gather(x.shape()).broadcast_to(shape).apply(x).to_vector<double>();
}

Numbers matmul(const Array& x, const Array& y, const Shape& shape) {
  const std::int64_t rows = shape.end()[-2];
  const std::int64_t inner = x.shape().back();
  const std::int64_t columns = shape.back();
  Shape left_shape = shape;
  Shape right_shape = shape;
  left_shape.back() = right_shape.end()[-2] = inner;
  const Numbers left = broadcast(x, left_shape);
  const Numbers right = broadcast(y, right_shape);
  Numbers result(element_count(shape));
  for (std::int64_t row = 0; row * columns < std::ssize(result); ++row) {
    for (std::int64_t k = 0; k < inner; ++k) {
      add_scaled(&result[row * columns], left[row * inner + k],
                 &right[(row / rows * inner + k) * columns], columns);
    }
  }
  return result;
}

Numbers conv(const Array& x, const Array& weights, const Window& window, std::int64_t groups,
             const Shape& shape) {
  const Numbers image = x.to_vector<double>();
  const Numbers filters = weights.to_vector<double>();
  const Shape kernel = spatial_part(weights.shape());
  const auto offsets = offsets_of(spatial_part(x.shape()), kernel, window, spatial_part(shape));
  const std::int64_t area = element_count(spatial_part(x.shape()));
  const std::int64_t places = element_count(spatial_part(shape));
  const std::int64_t taps = element_count(kernel);
  const std::int64_t group_channels = weights.shape()[1];
  const std::int64_t group_filters = shape[1] / groups;
  Numbers result(element_count(shape));
  Numbers read(offsets.size());
  for (std::int64_t plane = 0; plane < x.shape()[0] * x.shape()[1]; ++plane) {
    for (std::size_t i = 0; i < read.size(); ++i) {
      read[i] = offsets[i] >= 0 ? image[plane * area + offsets[i]] : 0;
    }
    const std::int64_t row = plane / x.shape()[1];
    const std::int64_t channel = plane % group_channels;
    const std::int64_t first = plane % x.shape()[1] / group_channels * group_filters;
    for (std::int64_t filter = first; filter < first + group_filters; ++filter) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        add_scaled(&result[(row * shape[1] + filter) * places],
                   filters[(filter * group_channels + channel) * taps + tap], &read[tap * places],
                   places);
      }
    }
  }
  return result;
}

Numbers max_pool(const Array& x, const Shape& kernel, const PoolOptions& options,
                 const Shape& shape) {
  return pool(x, kernel, options.window, shape, [](const Numbers& elements, std::size_t) {
    double largest = -std::numeric_limits<double>::infinity();
    for (const double element : elements) largest = larger(largest, element);
    return largest;
  });
}

Numbers average_pool(const Array& x, const Shape& kernel, const PoolOptions& options,
                     const Shape& shape) {
  return pool(x, kernel, options.window, shape, [&](const Numbers& elements, std::size_t padded) {
    double sum = 0;
    for (const double element : elements) sum += element;
    return sum / static_cast<double>(elements.size() + (options.count_padding ? padded : 0));
  });
}

}  // namespace tercet::measure::reference
