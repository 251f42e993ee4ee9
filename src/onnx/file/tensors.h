#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "onnx/file/graph.h"
#include "tercet/array.h"

namespace tercet::onnx {

constexpr std::size_t most_axes = 32;

/// Of TensorProto.DataType. A bfloat16 is read as a float32.
constexpr std::int64_t float32_type = 1, string_type = 8, float64_type = 11, bfloat16_type = 16;

/// What becomes of 4-bit integers. As bytes they keep their values, but not their type's bounds.
enum class Nibbles { refused, widened };

/// For a TensorProto.DataType that Tercet computes with.
std::optional<DType> dtype_for(std::int64_t element_type);
/// For any TensorProto.DataType.
std::string type_name(std::int64_t element_type);

std::string tensor_name(TensorMessage message);

struct StoredTexts {
  Shape shape;
  std::vector<std::string> texts;
};
/// Nothing if its elements are not strings.
std::optional<StoredTexts> read_texts(TensorMessage message);

/// Allocates no more than the files hold. External data must lie in the folder of `model`, or below
/// it, once links are followed.
Array read_tensor(TensorMessage message, const std::filesystem::path& model,
                  Nibbles nibbles = Nibbles::refused);

}  // namespace tercet::onnx
