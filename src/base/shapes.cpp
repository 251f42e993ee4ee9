#include "base/shapes.h"

#include <algorithm>
#include <charconv>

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

Dim Dim::named(std::string_view name, std::int64_t factor) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
  };
  require(
      !name.empty() && name.size() < sizeof(name_) && is_letter(name[0]) &&
          std::ranges::all_of(name, is_allowed),
      "{:?} is not a size; name one with a letter and up to 22 more letters, digits or underscores",
      name.substr(0, 64));
  return Dim(name, factor);
}

Dim Dim::parse(std::string_view text) {
  std::int64_t factor = 1;
  std::from_chars(text.data(), text.data() + text.size(), factor);
  const Dim dim = named(text.substr(text.find('*') + 1), factor);
  require(to_string(dim) == text, "{:?} is not a size", text.substr(0, 64));
  return dim;
}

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

bool has_open_size(const Dims& dims) { return std::ranges::any_of(dims, &Dim::is_open); }

Dims to_dims(const Shape& shape) { return {shape.begin(), shape.end()}; }

Shape at_batch(const Dims& dims, std::int64_t batch) {
  Shape shape;
  for (const Dim& dim : dims) {
    shape.push_back(dim.batched() ? element_count({dim.factor(), batch}) : dim.factor());
  }
  return shape;
}

Dims with_sizes(Dims dims, const Sizes& sizes) {
  for (Dim& dim : dims) {
    if (!dim.is_open()) continue;
    const auto size = sizes.find(std::string(dim.name()));
    if (size != sizes.end()) dim = element_count({dim.factor(), size->second});
  }
  return dims;
}

Shape at_sizes(const Dims& dims, const Sizes& sizes) {
  const Dims fixed = with_sizes(dims, sizes);
  for (const Dim& dim : fixed)
    require(!dim.is_open(), "no input shows the size \"{}\"; fix it with `Plan::with_sizes`",
            dim.name());
  return at_batch(fixed, 1);
}

std::int64_t batch_in(const Sizes& sizes) {
  return sizes.contains(batch_name) ? sizes.at(batch_name) : 1;
}

std::string to_string(const Dim& dim) {
  if (!dim.is_open()) return std::to_string(dim.factor());
  return dim.factor() == 1 ? std::string(dim.name())
                           : fmt::format("{}*{}", dim.factor(), dim.name());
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
