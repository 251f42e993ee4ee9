#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tercet/export.h"
#include "tercet/shape.h"

namespace tercet {

/// Element types. On shares, floating types are fixed point and the others are exact.
enum class DType {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  float32,
  float64,
};

template <class T>
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "not an element type");
  constexpr int step = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
  if (std::is_same_v<T, bool>) return DType::boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::float32 : DType::float64;
  return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? DType::int8 : DType::uint8) +
                            step);
}

/// Numbers in the clear, in row-major order. Immutable, and cheap to copy.
class TERCET_API Array {
 public:
  /// An empty vector of float32.
  Array();

  /// `bytes` holds the elements in this machine's byte order.
  Array(DType dtype, Shape shape, std::vector<std::byte> bytes);

  template <class T>
  Array(Shape shape, const std::vector<T>& values)
      : Array(dtype_of<T>(), std::move(shape), bytes_of(values)) {}

  template <class T>
  static Array scalar(T value) {
    return Array(Shape{}, std::vector<T>{value});
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  std::int64_t size() const;
  std::span<const std::byte> bytes() const { return *bytes_; }

  Array reshape(Shape shape) const;

  /// Rounds to a floating type. To any other type, refuses a value that would change.
  Array astype(DType dtype) const;

  /// The elements, converted as by `astype`.
  template <class T>
  std::vector<T> to_vector() const {
    const Array converted = astype(dtype_of<T>());
    const auto* first = reinterpret_cast<const T*>(converted.bytes().data());
    return std::vector<T>(first, first + converted.size());
  }

 private:
  template <class T>
  static std::vector<std::byte> bytes_of(const std::vector<T>& values) {
    std::vector<std::byte> bytes(values.size() * sizeof(T));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const T value = values[i];
      std::memcpy(&bytes[i * sizeof(T)], &value, sizeof(T));
    }
    return bytes;
  }

  DType dtype_;
  Shape shape_;
  std::shared_ptr<const std::vector<std::byte>> bytes_;
};

using NamedArrays = std::map<std::string, Array>;

/// Reads a NumPy file of any numeric type, byte order and memory order.
TERCET_API Array load_npy(const std::filesystem::path& path);

/// Writes a NumPy file, whole or not at all.
TERCET_API void save_npy(const std::filesystem::path& path, const Array& array);

}  // namespace tercet
