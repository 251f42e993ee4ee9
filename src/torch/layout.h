#pragma once

#include <compare>
#include <cstdint>

#include "tercet/tensor.h"

// Strided views, as the plan's slices, reshapes and transposes.

namespace tercet::backend {

/// Where a view's elements lie in its storage.
struct Layout {
  Shape sizes, strides;
  std::int64_t offset = 0;

  friend auto operator<=>(const Layout&, const Layout&) = default;
};

/// True if it has each of `count` elements once, in any order of its axes.
bool covers(const Layout& layout, std::int64_t count);
/// True if it is row-major as well.
bool is_reshape(const Layout& layout, std::int64_t count);

/// The view of `all`, which has the storage's elements in any shape. An axis that only repeats
/// elements gets the size 1.
Tensor read_view(const Tensor& all, const Layout& layout);

/// `all` with the view replaced by `values`, which have its shape.
Tensor write_view(const Tensor& all, const Layout& layout, const Tensor& values);

}  // namespace tercet::backend
