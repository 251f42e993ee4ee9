#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "onnx/file/graph.h"
#include "onnx/import/loading.h"

namespace tercet::generation {

/// What the inputs and outputs of a decoder's file stand for, by the names that Optimum gives them.
class DecoderPorts {
 public:
  struct Cache {
    /// Among the model's inputs, and its outputs.
    std::size_t past, present;
    /// That has a row for each token.
    std::int64_t axis;
  };

  /// Refuses a model that is no such decoder.
  explicit DecoderPorts(const onnx::Graph& graph);

  /// Its symbolic dimensions, for one text with `count` new tokens that fill the `context`.
  Sizes sizes(std::int64_t count, std::int64_t context) const;

  std::size_t tokens, mask, positions;
  std::size_t logits;
  std::vector<Cache> caches;

 private:
  std::vector<onnx::DeclaredInput> inputs_;
};

}  // namespace tercet::generation
