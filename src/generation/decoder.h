#pragma once

#include <map>
#include <string>
#include <vector>

#include "onnx/import/weights.h"
#include "tercet/generation.h"

namespace tercet {

struct Decoder::Contents {
  /// As plan/generation.h describes it.
  Plan plan;
  /// By the names of its inputs.
  std::map<std::string, onnx::Weight> weights;
  std::vector<onnx::StoredTensor> published;
};

struct DecoderAccess {
  /// As `onnx::public_tensors`.
  static const std::vector<onnx::StoredTensor>& public_tensors(const Decoder& decoder) {
    return decoder.contents_->published;
  }
  /// By the names of the plan's inputs.
  static NamedTensors share_weights(const Decoder& decoder, Session& session);
};

}  // namespace tercet
