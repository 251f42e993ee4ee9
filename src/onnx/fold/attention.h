#pragma once

#include <cstdint>
#include <optional>

#include "onnx/import/value.h"

// Attention on values, with masks that act as they do on floats.

namespace tercet::onnx {

struct AttentionMask {
  Value visible;
  /// For each query, unless it is true of all: false if its scores are all swallowed by the mask.
  std::optional<Value> has_scores = {};
  /// `AttentionOptions`'s, if it is known although `visible` is not.
  std::optional<std::int64_t> diagonal = {};
};

/// For scores that are `hidden`, some of them by an `infinite` number. A finite one is so large
/// that it swallows its score, so a query that has nothing else weighs those keys alike.
AttentionMask mask_of(const Value& hidden, const Value& infinite);

/// The least `AttentionOptions::diagonal` that hides nothing visible, if `visible` is a public
/// matrix or a stack of them.
std::optional<std::int64_t> diagonal_of(const Value& visible);

struct Scores {
  Value queries, keys;
  double scale = 1;
  std::optional<Value> bias = {};
  std::optional<AttentionMask> mask = {};
};

Tensor attend(const Scores& scores, const Value& values);

}  // namespace tercet::onnx
