#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/attention.h"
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

/// Back to [batch, length, features].
Value heads_joined(const Value& x) {
  const Dims dims = x.dims();
  return reshape(transpose(x, {0, 2, 1, 3}), {dims[0], dims[2], times(dims[1], dims[3])});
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
  require(fixed(length) <= longest_sequence,
          "is_causal, a window and nonpad_kv_seqlen take up to {} positions", longest_sequence);
  Dims elements;
  for (std::int64_t i = 0; i < fixed(length); ++i) elements.emplace_back(i);
  return Value::of_sizes({fixed(length)}, elements);
}

Value whole_number(Dim value) { return Value::of_sizes({}, {value}); }

/// Which keys a query sees, whatever the mask says.
struct Reach {
  /// How many before and after its own position, unless it is all of them.
  std::optional<std::int64_t> before, after;
  /// The keys that come from a cache.
  Dim cached = 0;
  /// For each row of the batch, the keys that are no padding. The queries are the last of them.
  std::optional<Value> lengths = {};

  bool is_limited() const { return before || after || lengths; }
};

std::optional<std::int64_t> read_window(Node& node, std::string_view side) {
  const std::int64_t size = node.opset() >= 25 ? node.integer(side).value_or(-1) : -1;
  if (size < -1) node.report(fmt::format("{} = {} is not supported", side, size));
  return size < 0 ? std::nullopt : std::optional(std::min(size, 2 * longest_sequence));
}

/// For scores of the shape `dims`.
Value visible_within(const Reach& reach, const Dims& dims) {
  Value visible = number(1, DType::boolean);
  if (!reach.is_limited()) return visible;
  const Value keys = positions(dims[3]);
  Value own = add(reshape(positions(dims[2]), {dims[2], 1}), whole_number(reach.cached));
  if (reach.lengths) {
    require(!is_real(*reach.lengths) && reach.lengths->dims() == Dims{dims[0]},
            "nonpad_kv_seqlen must have an integer for each row of the batch");
    const Value lengths = reshape(*reach.lengths, {dims[0], 1, 1, 1});
    visible = less(keys, lengths);
    own = add(subtract(own, whole_number(dims[2])), lengths);
  }
  if (reach.after)
    visible = logical_and(visible, less_equal(keys, add(own, whole_number(*reach.after))));
  if (reach.before)
    visible = logical_and(visible, less_equal(subtract(own, whole_number(*reach.before)), keys));
  return visible;
}

/// A mask that is too short hides the remaining keys.
Value lengthened(const Value& mask, Dim keys) {
  Dims rest = mask.dims();
  if (rest.empty() || rest.back() == keys || fixed(rest.back()) > fixed(keys)) return mask;
  rest.back() = minus(keys, rest.back());
  const Value hidden = is_real(mask) ? single(Masks::minus_infinity) : number(0, mask.dtype());
  return concatenate({mask, broadcast_to(hidden, rest)}, mask.rank() - 1);
}

/// Adds the node's mask, and the limits of `reach`, to scores of the shape `dims`.
void add_masks(Scores& scores, const Dims& dims, std::optional<Value> mask, const Reach& reach) {
  if (!mask && !reach.is_limited()) return;
  const Value visible = visible_within(reach, dims);
  scores.mask = AttentionMask{visible};
  if (!mask) return;
  mask = lengthened(*mask, dims[3]);
  require(mask->rank() > 0 && mask->dims().back() == dims[3] &&
              broadcast_dims(dims, mask->dims()) == dims,
          "a mask of shape {} does not suit scores of shape {}", to_string(mask->dims()),
          to_string(dims));
  if (is_real(*mask)) {
    const Value hidden = less(*mask, single(Masks::lowest / 2)), unseen = logical_not(visible);
    const Value infinite = less(*mask, single((Masks::lowest + Masks::minus_infinity) / 2));
    const Value all = logical_or(hidden, unseen);
    scores.bias = where(hidden, single(0), *mask);
    scores.mask = mask_of(all, logical_or(infinite, unseen));
  } else {
    scores.mask->visible = logical_and(visible, *mask);
  }
  scores.mask->diagonal = diagonal_of(visible);
}

/// The weights themselves, from scaled `products`. They are zero for a query that sees nothing.
Value weights_of(Value products, const Scores& scores) {
  if (scores.bias) products = add(products, *scores.bias);
  if (!scores.mask) return softmax(products, 3);
  const auto& [visible, has_scores, diagonal] = *scores.mask;
  if (has_scores) products = where(*has_scores, products, single(0));
  const Value weights = softmax(where(visible, products, single(Masks::minus_infinity)), 3);
  return where(max(visible, {visible.rank() - 1}, KeepDims::yes), weights, single(0));
}

/// The input `index` by heads, after those in the cache that is input `index + 3`.
Value with_cache(Node& node, std::size_t index, std::optional<std::int64_t> heads) {
  const Value fresh = by_heads(node.input(index), heads);
  const std::optional<Value> past = node.optional_input(index + 3);
  return past ? concatenate({by_heads(*past, std::nullopt), fresh}, 2) : fresh;
}

Reach with_inputs(Reach reach, Node& node) {
  const std::optional<Value> past = node.optional_input(4);
  require(past.has_value() == node.optional_input(5).has_value(),
          "past_key and past_value must be given together");
  if (past) reach.cached = past->dims()[2];
  if (node.opset() >= 24) reach.lengths = node.optional_input(6);
  require(!past || !reach.lengths, "nonpad_kv_seqlen cannot go with past_key and past_value");
  return reach;
}

}  // namespace

Values import_attention(Node& node) {
  enum : std::int64_t { raw_scores = 0, probabilities = 3 };
  const bool is_causal = node.flag("is_causal");
  const std::optional<std::int64_t> query_heads = node.integer("q_num_heads");
  const std::optional<std::int64_t> key_heads = node.integer("kv_num_heads");
  const std::optional<float> scale = node.real("scale");
  const double cap = node.real("softcap").value_or(0);
  const std::int64_t mode = node.integer("qk_matmul_output_mode").value_or(raw_scores);
  node.integer("softmax_precision");  // a floating precision, which shares do not have
  Reach reach{read_window(node, "left_window_size"), read_window(node, "right_window_size")};
  if (is_causal) reach.after = 0;
  if (!(cap >= 0)) node.report(fmt::format("softcap = {} is not supported", cap));
  if (node.is_used(3) && mode != probabilities && (mode != raw_scores || cap != 0))
    node.report("qk_matmul_output is supported in mode 3, and in mode 0 without softcap");

  const Value queries = by_heads(node.input(0), query_heads);
  const Dims dims = queries.dims();
  const Value all_keys = with_cache(node, 1, key_heads);
  const Value all_values = with_cache(node, 2, key_heads);
  const Value keys = for_each_head(all_keys, fixed(dims[1]));
  const Value values = for_each_head(all_values, fixed(dims[1]));
  const double factor = scale.value_or(1 / std::sqrt(fixed(dims[3])));
  const Tensor left = queries.tensor();
  Tensor scores = matmul(left, transpose(keys, {0, 1, 3, 2}).tensor());
  scores = cap == 0 ? scores * factor : tercet::tanh(scores * (factor / cap)) * cap;

  Scores parts{queries, keys, factor};
  add_masks(parts, scores.dims(), node.optional_input(3), with_inputs(reach, node));
  const Tensor weights = weights_of(scores, parts).tensor();
  const bool is_one_instruction =
      cap == 0 && factor > 0 && !node.is_used(3) && !dims[2].is_open() && !keys.dims()[2].is_open();
  Value result = cast(is_one_instruction ? attend(parts, values) : matmul(weights, values.tensor()),
                      queries.dtype());
  if (node.input(0).rank() == 3) result = heads_joined(result);
  Values results{result, all_keys, all_values,
                 cast(mode == probabilities ? weights : scores, queries.dtype())};
  while (results.size() > 1 && !node.is_used(results.size() - 1)) results.pop_back();
  return results;
}

Values import_rotary_embedding(Node& node) {
  const bool is_interleaved = node.flag("interleaved");
  const std::optional<std::int64_t> heads = node.integer("num_heads");
  const std::int64_t given_width = node.integer("rotary_embedding_dim").value_or(0);
  const Value x = by_heads(node.input(0), heads);
  const Dims dims = x.dims();
  const std::int64_t features = fixed(dims[3]);
  const std::int64_t width = given_width == 0 ? features : given_width, pairs = width / 2;
  require(width > 0 && width <= features && width % 2 == 0,
          "it cannot rotate {} of a head's {} features in pairs", width, features);

  // The cosines and then the sines, so that one look-up finds both.
  const Values caches{node.input(1), node.input(2)};
  const std::optional<Value> ids = node.optional_input(3);
  const std::int64_t rank = ids ? 2 : 3;
  require(caches[0].rank() == rank && caches[0].dims().back() == pairs &&
              caches[1].dims() == caches[0].dims() && (!ids || ids->rank() == 2),
          "its caches must both have rank {} and {} columns, and position_ids rank 2", rank, pairs);
  Value waves = concatenate(caches, rank - 1);
  if (ids) waves = look_up(waves, *ids, 0);
  waves = reshape(waves, {waves.dims()[0], 1, waves.dims()[1], width});
  const Value cosines = cut(waves, 3, 0, pairs), sines = cut(waves, 3, pairs, pairs);

  const Value first = cut(x, 3, 0, pairs, is_interleaved ? 2 : 1);
  const Value second = is_interleaved ? cut(x, 3, 1, pairs, 2) : cut(x, 3, pairs, pairs);
  require(broadcast_dims(first.dims(), sines.dims()) == first.dims(),
          "its caches and position_ids do not suit an input of shape {}",
          to_string(node.input(0).dims()));
  const Values terms{multiply(first, cosines), multiply(second, sines), multiply(first, sines),
                     multiply(second, cosines)};
  Values parts{subtract(terms[0], terms[1]), add(terms[2], terms[3])};
  if (is_interleaved) {
    for (Value& part : parts) part = reshape(part, {dims[0], dims[1], dims[2], pairs, 1});
    parts = {reshape(concatenate(parts, 4), {dims[0], dims[1], dims[2], width})};
  }
  if (width < features) parts.push_back(cut(x, 3, width, features - width));
  const Value result = concatenate(parts, 3);
  return {node.input(0).rank() == 3 ? heads_joined(result) : result};
}

}  // namespace tercet::onnx
