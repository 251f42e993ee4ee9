#include "plan/operators/windows.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "base/window.h"
#include "plan/operators/shape_rules.h"

namespace tercet::plan {

Attributes sliding(int rank, const Window& window) {
  const auto filled = [&](const Shape& list, std::int64_t fallback) {
    return list.empty() ? Shape(std::max(rank - 2, 0), fallback) : list;
  };
  return {{{"strides", filled(window.strides, 1)},
           {"dilations", filled(window.dilations, 1)},
           {"pads_before", filled(window.pads_before, 0)},
           {"pads_after", filled(window.pads_after, 0)}}};
}

Window window_of(const Attributes& attributes) {
  return {attributes.list("strides"), attributes.list("dilations"), attributes.list("pads_before"),
          attributes.list("pads_after")};
}

Dims slide_over(const Request& request, const Shape& kernel, bool ceil_mode) {
  constexpr std::int64_t largest_window_entry = 1 << 20;
  Dims dims = request.operands[0].dims;
  require(dims.size() >= 3 && kernel.size() + 2 == dims.size(),
          "{}: a kernel of shape {} needs [batch, channels] and as many spatial axes, not {}",
          request.name, to_string(kernel), to_string(dims));
  const Window window = window_of(request.attributes);
  const auto check_list = [&](const Shape& list, const char* name, std::int64_t least) {
    require(list.size() == kernel.size() && std::ranges::min(list) >= least &&
                std::ranges::max(list) <= largest_window_entry,
            "{}: the {} {} must have {} entries from {} to 2^20", request.name, name,
            to_string(list), kernel.size(), least);
  };
  check_list(kernel, "kernel", 1);
  check_list(window.strides, "strides", 1);
  check_list(window.dilations, "dilations", 1);
  check_list(window.pads_before, "leading pads", 0);
  check_list(window.pads_after, "trailing pads", 0);
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const Slide slide(window, axis, fixed_size(request, dims[axis + 2]), kernel[axis]);
    require(slide.size > 0 && slide.places(ceil_mode) > 0, "{}: the kernel {} does not fit into {}",
            request.name, to_string(kernel), to_string(request.operands[0].dims));
    dims[axis + 2] = slide.places(ceil_mode);
  }
  return dims;
}

double padded_extent(const Shapes& shapes) {
  Shape padded = shapes.operands[0];
  for (std::size_t axis = 2; axis < padded.size(); ++axis) {
    padded[axis] = std::max(padded[axis], std::int64_t{1}) +
                   shapes.attributes.list("pads_before")[axis - 2] +
                   shapes.attributes.list("pads_after")[axis - 2];
  }
  return extent(padded);
}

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

}  // namespace tercet::plan
