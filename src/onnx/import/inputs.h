#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "onnx/file/graph.h"
#include "onnx/import/loading.h"
#include "tercet/model.h"

// A model's inputs, and the sizes of their symbolic dimensions.

namespace tercet::onnx {

using Sizes = std::map<std::string, std::int64_t>;

/// Refuses one that is not a tensor of known rank and of a supported type.
DeclaredInput describe(const Declaration& input, Encoding encoding);

/// Gives the symbolic dimensions their sizes. Refuses a name that the inputs do not have, and more
/// open dimensions than the batch size.
std::vector<Model::Port> settle(const std::vector<DeclaredInput>& inputs, const Sizes& sizes);

/// Adds to `sizes` the size that each symbolic dimension has in `shapes`, or refuses a misfit.
Sizes measure(const std::vector<DeclaredInput>& inputs, const std::map<std::string, Shape>& shapes,
              Sizes sizes);

/// The dimensions that may stay open as the batch size, given their measured sizes.
std::vector<std::string> batch_names(const std::vector<DeclaredInput>& inputs, const Sizes& sizes);

}  // namespace tercet::onnx
