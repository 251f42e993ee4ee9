#pragma once

#include <cstdint>
#include <optional>

#include "tercet/export.h"
#include "tercet/operations.h"
#include "tercet/tensor.h"

// Non-linear functions. They give floating results, even for integers, unless they say otherwise.
// docs/numerics.md gives the domain, error and cost of each. Outside its domain a function gives a
// wrong number, which only `Settings::guard` and the protocol "plain" notice.

namespace tercet {

TERCET_API Tensor divide(const Tensor& x, const Tensor& y);
/// Of integers: their exact quotient, rounded toward zero.
TERCET_API Tensor trunc_divide(const Tensor& x, const Tensor& y);
TERCET_API Tensor reciprocal(const Tensor& x);
TERCET_API Tensor sqrt(const Tensor& x);
/// 1 / sqrt(x)
TERCET_API Tensor rsqrt(const Tensor& x);
/// x / sqrt(y · 2^`exponent`), to about a part in 10,000, for an `exponent` from -128 to 0. It is
/// for an optimiser's step: it costs less than `rsqrt`, and takes a root too small for a factor.
TERCET_API Tensor divide_by_root(const Tensor& x, const Tensor& y, int exponent = 0);
/// A negative `x` needs a whole `exponent`.
TERCET_API Tensor pow(const Tensor& x, const Tensor& exponent);
/// Much cheaper for small whole exponents and for ±1/2. An integer to a whole power that is not
/// negative is an exact integer.
TERCET_API Tensor pow(const Tensor& x, double exponent);
TERCET_API Tensor exp(const Tensor& x);
TERCET_API Tensor log(const Tensor& x);
TERCET_API Tensor sin(const Tensor& x);
TERCET_API Tensor cos(const Tensor& x);

/// Which formula defines GELU. They differ by up to 0.0005, and cost the same.
enum class Gelu { erf, tanh };

TERCET_API Tensor sigmoid(const Tensor& x);
TERCET_API Tensor tanh(const Tensor& x);
TERCET_API Tensor erf(const Tensor& x);
TERCET_API Tensor erfc(const Tensor& x);
TERCET_API Tensor gelu(const Tensor& x, Gelu formula = Gelu::erf);
/// x · sigmoid(x)
TERCET_API Tensor silu(const Tensor& x);
/// log(1 + exp(x))
TERCET_API Tensor softplus(const Tensor& x);

TERCET_API Tensor softmax(const Tensor& x, std::int64_t axis = -1);
TERCET_API Tensor log_softmax(const Tensor& x, std::int64_t axis = -1);
/// (x - mean) / sqrt(variance + epsilon) over neighbouring `axes`. No axes means all of them.
TERCET_API Tensor layer_norm(const Tensor& x, const Axes& axes = {-1}, double epsilon = 1e-5);
/// x / sqrt(mean(x²) + epsilon), likewise.
TERCET_API Tensor rms_norm(const Tensor& x, const Axes& axes = {-1}, double epsilon = 1e-5);

struct AttentionOptions {
  /// Of the scores. By default it is one over the root of the queries' last size.
  std::optional<double> scale = {};
  /// Truth values, and numbers to add to the scaled scores. Both broadcast to the scores.
  std::optional<Tensor> visible = {}, bias = {};
  /// Query i sees no key after i + `diagonal`, so 0 gives causal attention at about half the cost.
  std::optional<std::int64_t> diagonal = {};
};

/// softmax(scale · queries · keysᵀ + bias) · values, over the last two axes and the visible keys.
/// A query that sees none gives zeros. It is cheaper and more precise than that formula, and takes
/// little memory at any length.
TERCET_API Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                            const AttentionOptions& options = {});

inline Tensor operator/(const Tensor& x, const Tensor& y) { return divide(x, y); }
Tensor operator/(Number auto x, const Tensor& y) { return constant(Array::scalar(x)) / y; }

}  // namespace tercet
