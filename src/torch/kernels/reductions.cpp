// Reductions and matrix products.

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

struct Reduction {
  Tensor x;
  Axes axes;
  KeepDims keep;
};

Reduction reduction_of(Call& c) {
  Reduction r{c.tensor("self"), c.list("dim"),
              c.integer("keepdim") == 1 ? KeepDims::yes : KeepDims::no};
  if (r.x.rank() == 0) r.axes.clear();  // LibTorch lets it have the axis 0
  return r;
}

template <Tensor (*Function)(const Tensor&, const Axes&, KeepDims)>
Tensor reduce(Call& c) {
  const Reduction r = reduction_of(c);
  return Function(r.x, r.axes, r.keep);
}

/// Also of bools.
template <Tensor (*Function)(const Tensor&, const Axes&, KeepDims)>
Tensor extreme_element(Call& c) {
  const Reduction r = reduction_of(c);
  if (r.x.dtype() != DType::boolean) return Function(r.x, r.axes, r.keep);
  return cast(Function(widened(r.x), r.axes, r.keep), DType::boolean);
}

Tensor total(const Tensor& x, const Axes& axes, KeepDims keep) {
  return sum(widened(x), axes, keep);
}

/// Unlike the other reductions, `any` and `all` take an empty list for no axis.
Tensor any_of(Call& c, const Tensor& truths) {
  const Reduction r = reduction_of(c);
  if (c.has("dim") && r.axes.empty()) return truths;
  return greater(sum(truths, r.axes, r.keep), zero(DType::int64));
}

/// Of bytes, LibTorch gives bytes.
Tensor as_answer(Call& c, const Tensor& truths) {
  return c.dtype("self") == DType::uint8 ? astype(truths, DType::uint8) : truths;
}

Tensor any(Call& c) { return as_answer(c, any_of(c, cast(c.tensor("self"), DType::boolean))); }

Tensor all(Call& c) {
  return as_answer(c, logical_not(any_of(c, logical_not(cast(c.tensor("self"), DType::boolean)))));
}

template <Tensor (*Function)(const Tensor&, std::int64_t, KeepDims, Ties)>
Tensor position(Call& c) {
  const Reduction r = reduction_of(c);
  if (!r.axes.empty()) return Function(widened(r.x), r.axes[0], r.keep, Ties::first);
  return reshaped(Function(reshape(widened(r.x), {-1}), 0, KeepDims::no, Ties::first),
                  Shape(r.keep == KeepDims::yes ? r.x.rank() : 0, 1));
}

Tensor spread(Call& c) {
  const Reduction r = reduction_of(c);
  const double correction = c.number("correction", 1);
  require(correction == std::trunc(correction),
          "var: on secret tensors, a correction must be whole");
  return variance(r.x, r.axes, r.keep, static_cast<std::int64_t>(correction));
}

Tensor norm(Call& c) {
  const auto [x, axes, keep] = reduction_of(c);
  const double order = c.number(c.has("p") ? "p" : "ord", 2);
  require(order == 1 || order == 2 || order == HUGE_VAL,
          "norm: on secret tensors, the order must be 1, 2 or infinite");
  if (order == 2) return sqrt(sum(x * x, axes, keep));
  return order == 1 ? sum(abs(x), axes, keep) : max(abs(x), axes, keep);
}

/// Any element less its log-softmax.
Tensor log_sum_exp(const Tensor& x, const Axes& axes, KeepDims keep) {
  Axes order = counting(x.rank());
  const auto is_kept = [&](std::int64_t axis) {
    const auto is_it = [&](std::int64_t given) { return axis_of(given, x.rank()) == axis; };
    return !axes.empty() && std::ranges::none_of(axes, is_it);
  };
  std::ranges::stable_partition(order, is_kept);
  const Shape shape = sum(x, axes, keep).shape();
  const Tensor rows = reshaped(permuted(widened(x), order), {count_of(shape), -1});
  return reshaped(slice(rows, 1, 0, 1) - slice(log_softmax(rows), 1, 0, 1), shape);
}

Tensor is_in(Call& c) {
  c.ignore("assume_unique");
  const Tensor x = c.tensor(c.has("element") ? "element" : "elements");
  const Tensor tests = c.tensor(c.has("test_element") ? "test_element" : "test_elements");
  const Tensor matches = equal(unsqueezed(x, -1), reshape(tests, {-1}));
  const Tensor is_found = greater(sum(matches, {-1}), zero(DType::int64));
  return c.integer("invert") == 1 ? logical_not(is_found) : is_found;
}

/// A sample is the first class whose running sum reaches a random share of the row's total.
Tensor sampled(Call& c) {
  const Tensor weights = c.tensor("self");
  const std::int64_t count = c.integer("num_samples");
  require(is_floating(weights) && (weights.rank() == 1 || weights.rank() == 2) && count > 0,
          "multinomial: it needs floating weights with one or two axes, and one sample or more");
  require(c.integer("replacement") == 1 || count == 1,
          "multinomial: on secret tensors, several samples need `replacement`");
  Shape shape = weights.shape();
  shape.back() = count;
  const Tensor sums = cumsum(truncated(weights), -1), whole = slice(sums, -1, -1);
  const Tensor goals = unsqueezed(truncated(c.draws(shape, weights) * whole), -1);
  // Rounding may take a goal to zero, and must not pick a class without weight then.
  const Tensor rows = unsqueezed(slice(sums, -1, 0, -1), -2);
  return sum(logical_or(less(rows, goals), less_equal(rows, number(0))), {-1});
}

Results sorted(Call& c) {
  const Tensor x = c.tensor("self");
  const std::int64_t axis = axis_of(c.integer("dim", -1), x.rank());
  const bool descends = c.integer(c.has("k") ? "largest" : "descending") == 1;
  const TopK top = top_k(x, c.integer("k", x.shape().at(axis)), axis,
                         descends ? Order::descending : Order::ascending);
  return {top.values, top.indices};
}

Tensor product(Call& c, Call::Name left, Call::Name right, int left_rank, int right_rank) {
  const Tensor x = c.tensor(left), y = c.tensor(right);
  require(x.rank() == left_rank && y.rank() == right_rank,
          "a matrix product needs tensors with {} and {} axes, not {} and {}", left_rank,
          right_rank, text_of(x.shape()), text_of(y.shape()));
  c.mark_product();
  return matmul(x, y);
}

/// beta·self + alpha·`x`
Tensor plus_self(Call& c, const Tensor& x) {
  const double alpha = c.public_number("alpha").value(), beta = c.public_number("beta").value();
  return beta == 0 ? scaled(x, alpha) : scaled(x, alpha) + scaled(c.tensor("self"), beta);
}

/// Attention adds its mask this way.
Tensor plus_batched_product(Call& c) {
  const Tensor x = product(c, "batch1", "batch2", 3, 3);
  if (c.number("beta") == 0 || !c.may_be_mask("self")) return plus_self(c, x);
  return c.maskable(truncated(scaled(x, c.public_number("alpha").value())), "batch1", "self") +
         scaled(c.tensor("self"), c.public_number("beta").value());
}

}  // namespace

Kernels reduction_kernels() {
  return {
      {"sum", reduce<total>},
      {"mean", reduce<mean>},
      {"var", spread},
      {"std", +[](Call& c) { return sqrt(spread(c)); }},
      {"any", any},
      {"all", all},
      {"amax", extreme_element<max>},
      {"amin", extreme_element<min>},
      {"argmax", position<argmax>},
      {"argmin", position<argmin>},
      {"max",
       +[](Call& c) {
         return Results{extreme_element<max>(c), position<argmax>(c)};
       }},
      {"min",
       +[](Call& c) {
         return Results{extreme_element<min>(c), position<argmin>(c)};
       }},
      {"logsumexp", reduce<log_sum_exp>},
      {"isin", is_in},
      {"multinomial", sampled},
      {"norm", norm},
      {"linalg_vector_norm", norm},
      {"cumsum", +[](Call& c) { return cumsum(widened(c.tensor("self")), c.integer("dim")); }},
      {"sort", sorted},
      {"topk", sorted},

      {"dot", +[](Call& c) { return product(c, "self", "tensor", 1, 1); }},
      {"mv", +[](Call& c) { return product(c, "self", "vec", 2, 1); }},
      {"mm", +[](Call& c) { return product(c, "self", "mat2", 2, 2); }},
      {"bmm", +[](Call& c) { return product(c, "self", "mat2", 3, 3); }},
      {"addmv", +[](Call& c) { return plus_self(c, product(c, "mat", "vec", 2, 1)); }},
      {"addmm", +[](Call& c) { return plus_self(c, product(c, "mat1", "mat2", 2, 2)); }},
      {"baddbmm", plus_batched_product},
  };
}

}  // namespace tercet::backend
