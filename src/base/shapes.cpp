#include "base/shapes.h"

#include <algorithm>

#include "base/require.h"

namespace tercet {
namespace {

template <class Sizes>
std::optional<Sizes> broadcast(const Sizes& x, const Sizes& y) {
  Sizes result = x.size() >= y.size() ? x : y;
  const Sizes& shorter = x.size() >= y.size() ? y : x;
  auto size = result.end() - static_cast<std::ptrdiff_t>(shorter.size());
  for (const auto& other : shorter) {
    if (*size == 1) {
      *size = other;
    } else if (other != 1 && other != *size) {
      return std::nullopt;
    }
    ++size;
  }
  return result;
}

}  // namespace

std::int64_t element_count(const Shape& shape) {
  std::int64_t product = 1;  // of the sizes that are not zero
  bool empty = false;
  for (const std::int64_t size : shape) {
    if (size < 0) refuse("the shape {} has a negative size", to_string(shape));
    empty |= size == 0;
    if (size > 0 && (__builtin_mul_overflow(product, size, &product) || product > most_elements)) {
      refuse("the shape {} has more than 2^40 elements", to_string(shape));
    }
  }
  return empty ? 0 : product;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::optional<Shape> broadcast_shapes(const Shape& x, const Shape& y) { return broadcast(x, y); }

std::optional<Dims> broadcast_dims(const Dims& x, const Dims& y) { return broadcast(x, y); }

bool is_batched(const Dims& dims) { return std::ranges::any_of(dims, &Dim::batched); }

Dims to_dims(const Shape& shape) { return {shape.begin(), shape.end()}; }

Shape at_batch(const Dims& dims, std::int64_t batch) {
  Shape shape;
  for (const Dim& dim : dims) {
    shape.push_back(dim.batched() ? element_count({dim.factor(), batch}) : dim.factor());
  }
  return shape;
}

std::string to_string(const Dim& dim) {
  if (!dim.batched()) return std::to_string(dim.factor());
  return dim.factor() == 1 ? "batch" : fmt::format("{}*batch", dim.factor());
}

std::string to_string(const Dims& dims) {
  std::string text;
  for (const Dim& dim : dims) text += (text.empty() ? "" : ", ") + to_string(dim);
  return "[" + text + "]";
}

std::string to_string(const Shape& shape) { return to_string(to_dims(shape)); }

std::string position_in(const Shape& shape, std::int64_t offset) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    position[axis] = offset % shape[axis];
    offset /= shape[axis];
  }
  return to_string(position);
}

}  // namespace tercet
