#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/value.h"

namespace tercet::ops {

/// The operands of scaled dot-product attention. Their leading axes broadcast.
struct Attention {
  /// [n, d], [m, d] and [m, e].
  Value queries, keys, values;
  /// Truth values and numbers, which broadcast to the scores.
  Value visible, bias;
  /// It is positive.
  double scale;
  /// Query i sees no key after i + `diagonal`.
  std::int64_t diagonal;
};

/// The most scores that `attend` has at one time, unless one query has more.
constexpr std::int64_t most_scores = 1 << 20;

/// softmax(scale · queries · keysᵀ + bias) · values, over the visible keys. A query that sees none
/// gives zeros.
Value attend(const Context& context, const Attention& attention);

/// `cache` and then `rows`, along `axis`. The result keeps its masks and is as narrow as `attend`
/// needs keys and values to be, so a row is tested and sent once, however long it stays cached.
Value append(const Context& context, const Value& cache, const Value& rows, std::size_t axis);

}  // namespace tercet::ops
