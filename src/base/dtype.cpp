#include "base/dtype.h"

#include <array>

#include "base/shapes.h"

namespace tercet {
namespace {

struct Traits {
  std::string_view name;
  std::size_t size;
  int value_bits;  // 0 for a floating type
  bool is_signed;
};

// In the order of DType.
constexpr std::array<Traits, 12> table{{{"bool", 1, 1, false},
                                        {"int8", 1, 7, true},
                                        {"int16", 2, 15, true},
                                        {"int32", 4, 31, true},
                                        {"int64", 8, 63, true},
                                        {"uint8", 1, 8, false},
                                        {"uint16", 2, 16, false},
                                        {"uint32", 4, 32, false},
                                        {"uint64", 8, 64, false},
                                        {"float16", 2, 0, true},
                                        {"float32", 4, 0, true},
                                        {"float64", 8, 0, true}}};

const Traits& traits(DType dtype) { return table.at(static_cast<std::size_t>(dtype)); }

}  // namespace

std::size_t element_size(DType dtype) { return traits(dtype).size; }

bool is_floating(DType dtype) { return traits(dtype).value_bits == 0; }

bool is_unsigned(DType dtype) { return !is_floating(dtype) && !traits(dtype).is_signed; }

bool casts_safely(DType from, DType to) {
  if (is_floating(to) || is_floating(from)) return is_floating(to);
  return traits(from).value_bits <= traits(to).value_bits &&
         (traits(to).is_signed || !traits(from).is_signed);
}

std::string_view name_of(DType dtype) { return traits(dtype).name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (table[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

Array array_of_zeros(DType dtype, const Shape& shape) {
  return {dtype, shape, std::vector<std::byte>(element_count(shape) * element_size(dtype))};
}

}  // namespace tercet
