#include "base/gather.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/dtype.h"
#include "base/shapes.h"

namespace tercet {

/// `Size` is the element size if it is known when compiling, and otherwise 0.
template <std::size_t Size>
class GatherLoop {
 public:
  GatherLoop(const Gather& gather, std::size_t element_size) : element_size_(element_size) {
    for (const Axis& axis : gather.axes_) {
      if (axis.size == 1 && axis.indices.empty()) continue;
      const bool merges = !axes_.empty() && axes_.back().indices.empty() && axis.indices.empty() &&
                          axes_.back().stride == axis.size * axis.stride;
      if (merges) {
        axes_.back() = {axes_.back().size * axis.size, axis.stride, {}};
      } else {
        axes_.push_back(axis);
      }
    }
    if (axes_.empty()) axes_.push_back({1, 1, {}});
    Shape shape;
    for (const Axis& axis : axes_) shape.push_back(axis.size);
    target_strides_ = strides_of(shape);
  }

  void copy(const std::byte* source, std::byte* target, std::size_t depth = 0) const {
    const Axis& axis = axes_[depth];
    if (depth + 1 == axes_.size()) return copy_row(source, target, axis);
    const std::int64_t block = target_strides_[depth] * size();
    for (std::int64_t i = 0; i < axis.size; ++i, target += block) {
      const std::int64_t index = axis.indices.empty() ? i : axis.indices[i];
      if (index == Gather::padding) {
        std::memset(target, 0, block);
      } else {
        copy(source + index * axis.stride * size(), target, depth + 1);
      }
    }
  }

 private:
  using Axis = Gather::Axis;

  std::int64_t size() const { return static_cast<std::int64_t>(Size != 0 ? Size : element_size_); }

  void copy_row(const std::byte* source, std::byte* target, const Axis& axis) const {
    const std::int64_t step = axis.stride * size();
    const std::int64_t count = axis.size;
    if (!axis.indices.empty()) {
      for (const std::int64_t index : axis.indices) {
        if (index == Gather::padding) {
          std::memset(target, 0, size());
        } else {
          std::memcpy(target, source + index * step, size());
        }
        target += size();
      }
    } else if (axis.stride == 1) {
      std::memcpy(target, source, count * size());
    } else {
      for (std::int64_t i = 0; i < count; ++i) {
        std::memcpy(target + i * size(), source + i * step, size());
      }
    }
  }

  std::size_t element_size_;
  std::vector<Axis> axes_;
  Shape target_strides_;
};

Gather::Gather(const Shape& source) {
  const Shape strides = strides_of(source);
  for (std::size_t axis = 0; axis < source.size(); ++axis) {
    axes_.push_back({source[axis], strides[axis], {}});
  }
}

Gather& Gather::transpose(const std::vector<std::int64_t>& axes) {
  std::vector<Axis> ordered;
  ordered.reserve(axes.size());
  for (const std::int64_t axis : axes) ordered.push_back(std::move(axes_[axis]));
  axes_ = std::move(ordered);
  return *this;
}

Gather& Gather::broadcast_to(const Shape& shape) {
  axes_.insert(axes_.begin(), shape.size() - axes_.size(), {1, 0, {}});
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axes_[axis].size != shape[axis]) axes_[axis] = {shape[axis], 0, {}};
  }
  return *this;
}

Gather& Gather::slice(std::size_t axis, std::int64_t start, std::int64_t count, std::int64_t step) {
  if (count > 0) start_ += start * axes_[axis].stride;
  if (count > 1) axes_[axis].stride *= step;
  axes_[axis].size = count;
  return *this;
}

Gather& Gather::take(std::size_t axis, std::vector<std::int64_t> indices) {
  axes_[axis].size = static_cast<std::int64_t>(indices.size());
  axes_[axis].indices = std::move(indices);
  return *this;
}

Gather& Gather::pad(const Shape& before, const Shape& after) {
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    std::vector<std::int64_t> indices(before[axis] + axes_[axis].size + after[axis], padding);
    std::iota(indices.begin() + before[axis], indices.end() - after[axis], 0);
    take(axis, std::move(indices));
  }
  return *this;
}

bool Gather::may_repeat() const {
  return std::ranges::any_of(axes_, [](const Axis& axis) {
    return axis.size > 1 && (axis.stride == 0 || !axis.indices.empty());
  });
}

Shape Gather::shape() const {
  Shape shape;
  for (const Axis& axis : axes_) shape.push_back(axis.size);
  return shape;
}

void Gather::apply(const std::byte* source, std::byte* target, std::size_t element_size) const {
  if (element_count(shape()) == 0) return;
  source += start_ * element_size;
  switch (element_size) {
    case 4:
      return GatherLoop<4>(*this, 4).copy(source, target);
    case 8:
      return GatherLoop<8>(*this, 8).copy(source, target);
    case 16:
      return GatherLoop<16>(*this, 16).copy(source, target);
    default:
      return GatherLoop<0>(*this, element_size).copy(source, target);
  }
}

Array Gather::apply(const Array& source) const {
  const std::size_t size = element_size(source.dtype());
  std::vector<std::byte> bytes(element_count(shape()) * size);
  apply(source.bytes().data(), bytes.data(), size);
  return {source.dtype(), shape(), std::move(bytes)};
}

void join_rows(std::span<const std::span<const std::byte>> parts, std::int64_t rows,
               std::byte* target) {
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const std::span<const std::byte> part : parts) {
      const std::size_t width = part.size() / rows;
      target = std::copy_n(part.data() + row * width, width, target);
    }
  }
}

}  // namespace tercet
