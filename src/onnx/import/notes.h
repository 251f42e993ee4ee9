#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "tercet/model.h"
#include "tercet/plan.h"

namespace tercet::onnx {

/// The name of a weight's input in a plan. It says nothing about the model's file.
std::string weight_name(const std::string& owner, std::size_t index);

/// What a plan says about one owner's model, so that the owner can load it in the same way again.
struct ModelNote {
  /// Of the model's plan, which holds no weight.
  std::string structure_sha256;
  ModelOptions options;
};

void write_note(PlanBuilder& builder, const std::string& owner, const ModelNote& note);
std::optional<ModelNote> read_note(const Plan& plan, const std::string& owner);

}  // namespace tercet::onnx
