#pragma once

#include <cstdint>

#include "tercet/operations.h"

namespace tercet {

/// A kernel sliding along one spatial axis.
struct Slide {
  std::int64_t size, kernel, stride, dilation, pad_before, pad_after;

  /// `window` has every entry filled in.
  Slide(const Window& window, std::size_t axis, std::int64_t axis_size, std::int64_t kernel_size)
      : size(axis_size),
        kernel(kernel_size),
        stride(window.strides[axis]),
        dilation(window.dilations[axis]),
        pad_before(window.pads_before[axis]),
        pad_after(window.pads_after[axis]) {}

  /// How many places the kernel takes. Zero or less if it does not fit.
  std::int64_t places(bool ceil_mode = false) const {
    const std::int64_t room = size + pad_before + pad_after - ((kernel - 1) * dilation + 1);
    const std::int64_t reach = ceil_mode ? room + stride - 1 : room;
    if (reach < 0) return 0;
    const std::int64_t last = reach / stride;
    return ceil_mode && last * stride >= size + pad_before ? last : last + 1;
  }

  /// Where one tap of the kernel falls, counted from the first element that is not padding.
  std::int64_t position(std::int64_t place, std::int64_t tap) const {
    return place * stride + tap * dilation - pad_before;
  }

  bool inside(std::int64_t position) const { return position >= 0 && position < size; }
};

}  // namespace tercet
