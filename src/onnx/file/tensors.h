#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "onnx/file/graph.h"
#include "tercet/array.h"

namespace tercet::onnx {

constexpr std::size_t most_axes = 32;

/// For a TensorProto.DataType that Tercet computes with.
std::optional<DType> dtype_for(std::int64_t element_type);
/// For any TensorProto.DataType.
std::string type_name(std::int64_t element_type);

std::string tensor_name(TensorMessage message);

/// Allocates no more than the files hold. External data must lie in the folder of `model`, or below
/// it, once links are followed.
Array read_tensor(TensorMessage message, const std::filesystem::path& model);

}  // namespace tercet::onnx
