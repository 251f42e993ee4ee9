#include <cmath>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/axes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/import/masks.h"
#include "onnx/operators/operators.h"
#include "tercet/functions.h"

namespace tercet::onnx {
namespace {

/// The plan lists the positions that a causal mask is made from.
constexpr std::int64_t longest_sequence = 1 << 20;

Value single(double value) { return number(value, DType::float32); }

/// As [batch, heads, length, features].
Value by_heads(const Value& x, std::optional<std::int64_t> heads) {
  const Dims dims = x.dims();
  require(is_real(x) && (x.rank() == 4 || (x.rank() == 3 && heads)),
          "it needs floating tensors of rank 4, or of rank 3 with their numbers of heads");
  if (x.rank() == 4) return x;
  require(*heads > 0 && fixed(dims[2]) % *heads == 0, "{} features do not split into {} heads",
          fixed(dims[2]), *heads);
  return transpose(reshape(x, {dims[0], dims[1], *heads, fixed(dims[2]) / *heads}), {0, 2, 1, 3});
}

/// Repeats each head for the group of queries that shares it.
Value for_each_head(const Value& x, std::int64_t heads) {
  const Dims dims = x.dims();
  const std::int64_t own = fixed(dims[1]);
  require(own > 0 && heads % own == 0, "{} heads cannot share the keys and values of {}", heads,
          own);
  if (own == heads) return x;
  const Value single = reshape(x, {dims[0], own, 1, dims[2], dims[3]});
  return reshape(broadcast_to(single, {dims[0], own, heads / own, dims[2], dims[3]}),
                 {dims[0], heads, dims[2], dims[3]});
}

Value positions(Dim length) {
  require(fixed(length) <= longest_sequence, "is_causal takes up to {} positions",
          longest_sequence);
  Dims elements;
  for (std::int64_t i = 0; i < fixed(length); ++i) elements.emplace_back(i);
  return Value::of_sizes({fixed(length)}, elements);
}

/// The softmax of the scores where `visible` is true, and zero in a row where it never is.
Value weights_within(const Value& scores, const Value& visible) {
  const Value weights = softmax(where(visible, scores, single(Masks::minus_infinity)), 3);
  return where(max(visible, {visible.rank() - 1}, KeepDims::yes), weights, single(0));
}

Value weights_of(Value scores, const std::optional<Value>& mask, bool is_causal) {
  const Dims dims = scores.dims();
  if (!mask && !is_causal) return softmax(scores, 3);
  Value visible = number(1, DType::boolean);
  if (is_causal)
    visible = less_equal(positions(dims[3]), reshape(positions(dims[2]), {dims[2], 1}));
  if (!mask) return softmax(where(visible, scores, single(Masks::minus_infinity)), 3);
  require(mask->rank() > 0 && mask->dims().back() == dims[3] &&
              broadcast_dims(dims, mask->dims()) == dims,
          "a mask of shape {} does not suit scores of shape {}", to_string(mask->dims()),
          to_string(dims));
  if (!is_real(*mask)) return weights_within(scores, logical_and(visible, *mask));

  const Value hidden = less(*mask, single(Masks::lowest / 2));
  const Value sum = add(scores, where(hidden, single(0), *mask));
  scores = where(hidden, *mask, sum);
  const Value finite = less(single((Masks::lowest + Masks::minus_infinity) / 2), *mask);
  return weights_within(scores, logical_and(visible, finite));
}

}  // namespace

Values import_attention(Node& node) {
  const bool is_causal = node.flag("is_causal");
  const std::optional<std::int64_t> query_heads = node.integer("q_num_heads");
  const std::optional<std::int64_t> key_heads = node.integer("kv_num_heads");
  const std::optional<float> scale = node.real("scale");
  const double cap = node.real("softcap").value_or(0);
  node.integer("qk_matmul_output_mode");  // of an output that is refused
  node.integer("softmax_precision");      // a floating precision, which shares do not have
  for (const char* side : {"left_window_size", "right_window_size"}) {
    if (node.opset() >= 25 && node.integer(side).value_or(-1) != -1) {
      node.report(fmt::format("{} is not supported; give the window as a mask", side));
    }
  }
  if (!(cap >= 0)) node.report(fmt::format("softcap = {} is not supported", cap));

  const Value queries = by_heads(node.input(0), query_heads);
  const Dims dims = queries.dims();
  const Value keys = for_each_head(by_heads(node.input(1), key_heads), fixed(dims[1]));
  const Value values = for_each_head(by_heads(node.input(2), key_heads), fixed(dims[1]));
  const double factor = scale.value_or(1 / std::sqrt(fixed(dims[3])));
  const Tensor left = queries.tensor();
  Tensor scores = matmul(left, transpose(keys, {0, 1, 3, 2}).tensor());
  scores = cap == 0 ? scores * factor : tercet::tanh(scores * (factor / cap)) * cap;

  const Tensor weights = weights_of(scores, node.optional_input(3), is_causal).tensor();
  const Value result = astype(matmul(weights, values.tensor()), queries.dtype());
  if (node.input(0).rank() == 4) return {result};
  return {reshape(transpose(result, {0, 2, 1, 3}),
                  {dims[0], dims[2], times(dims[1], result.dims()[3])})};
}

}  // namespace tercet::onnx
