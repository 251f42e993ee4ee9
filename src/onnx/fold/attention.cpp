#include "onnx/fold/attention.h"

#include <algorithm>
#include <cmath>

#include "onnx/fold/axes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "tercet/functions.h"

namespace tercet::onnx {
namespace {

bool is_public_and_true(const Value& flags) {
  const Value& elements = flags.unrepeated();
  return elements.is_public() &&
         std::ranges::count(elements.known()->array.to_vector<std::int64_t>(), 0) == 0;
}

/// Exporters split 1/8 into two roots, which float32 rounds. A power of two costs nothing.
double without_rounding(double scale, DType dtype) {
  const double power = std::ldexp(1.0, std::ilogb(1.5 * scale));
  return dtype != DType::float64 && std::fabs(scale / power - 1) < 0x1p-22 ? power : scale;
}

}  // namespace

AttentionMask mask_of(const Value& hidden, const Value& infinite) {
  const Value shown = logical_not(hidden.rank() == 0 ? reshape(hidden, {1}) : hidden);
  const Value has_scores = max(shown, {shown.rank() - 1}, KeepDims::yes);
  if (is_public_and_true(has_scores)) return {shown};
  const Value is_swallowed = logical_not(has_scores);
  return {logical_and(logical_or(shown, is_swallowed), logical_not(infinite)), has_scores};
}

std::optional<std::int64_t> diagonal_of(const Value& visible) {
  if (!visible.is_public() || visible.rank() < 2) return std::nullopt;
  const Array& flags = visible.known()->array;
  const std::int64_t rows = flags.shape().end()[-2], columns = flags.shape().back();
  if (rows < 2 || columns < 2) return std::nullopt;  // they may be broadcast
  std::int64_t diagonal = -rows;
  for (std::int64_t i = 0; const std::int64_t flag : flags.to_vector<std::int64_t>()) {
    if (flag != 0) diagonal = std::max(diagonal, i % columns - i / columns % rows);
    ++i;
  }
  return diagonal;
}

Tensor attend(const Scores& scores, const Value& values) {
  const auto unless_swallowed = [&](const Value& x) {
    if (!scores.mask || !scores.mask->has_scores) return x.tensor();
    return where(*scores.mask->has_scores, x, number(0, x.dtype())).tensor();
  };
  const Tensor queries = unless_swallowed(scores.queries), keys = scores.keys.tensor();
  AttentionOptions options{.scale = without_rounding(scores.scale, queries.dtype())};
  if (scores.bias) options.bias = unless_swallowed(*scores.bias);
  if (const std::optional<AttentionMask>& mask = scores.mask) {
    if (!is_public_and_true(mask->visible)) options.visible = mask->visible.tensor();
    options.diagonal = mask->diagonal ? mask->diagonal : diagonal_of(mask->visible);
  }
  return attention(queries, keys, values.tensor(), options);
}

}  // namespace tercet::onnx
