#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "tercet/array.h"

namespace tercet {

std::size_t element_size(DType dtype);
bool is_floating(DType dtype);
/// A bool is, too.
bool is_unsigned(DType dtype);
/// True if every value of `from` is one of `to`, or `to` is floating and at worst rounds it.
bool casts_safely(DType from, DType to);

/// NumPy's name: "float32", "bool".
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

Array array_of_zeros(DType dtype, const Shape& shape);

}  // namespace tercet
