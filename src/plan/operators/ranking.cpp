#include "tercet/ranking.h"

#include <algorithm>
#include <numeric>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ops/ranking.h"
#include "plan/operators/families.h"
#include "plan/operators/ranks.h"

namespace tercet {
namespace plan {
namespace {

constexpr std::int64_t most_key_bits = 62;

std::int64_t rows_in(const Request& request, const Type& type) {
  require(!type.dims.empty(), "{}: a tensor without axes has no rows", request.name);
  return fixed_size(request, type.dims[0]);
}

Type infer_rank(const Request& request) {
  const Shape& bits = request.attributes.list("bits");
  require(bits.size() == request.operands.size(), "rank: each key needs its number of bits");
  const std::int64_t rows = count_ranked(request, request.operands[0]);
  for (std::size_t i = 0; i < bits.size(); ++i) {
    require(count_ranked(request, request.operands[i]) == rows, "rank: the keys differ in length");
    require(bits[i] >= 0 && bits[i] <= (is_floating(request.operands[i].dtype) ? 0 : most_key_bits),
            "rank: an integer key may name up to {} bits, and a floating one none", most_key_bits);
  }
  return {DType::int64, {rows}};
}

Type infer_reorder(const Request& request) {
  flag(request.attributes, "back");
  require(rows_in(request, request.operands[0]) == count_ranked(request, request.operands[1]),
          "reorder: {} needs a rank for each row, not {}", to_string(request.operands[0].dims),
          to_string(request.operands[1].dims));
  return request.operands[0];
}

Type infer_latest_before(const Request& request) {
  Type result = request.operands[0];
  const std::int64_t rows = count_ranked(request, request.operands[1]);
  require(rows_in(request, result) <= rows, "latest_before: {} has more rows than the {} ranks",
          to_string(result.dims), rows);
  result.dims[0] = rows;
  return result;
}

ops::Value run_rank(const Call& call) {
  std::vector<protocols::SortKey> keys;
  for (const std::int64_t bits : call.attributes.list("bits"))
    keys.push_back(ops::key_of(call.context, call.operands[keys.size()], static_cast<int>(bits)));
  return ranks_as_value(call.context, ops::rank(call.context, keys, call.shape[0]), call.shape[0]);
}

Array rank_in_double(const Step& step) {
  std::vector<Numbers> keys;
  for (const std::int64_t bits : step.list("bits")) {
    Numbers& key = keys.emplace_back(step.operands[keys.size()].to_vector<double>());
    const double modulus = std::ldexp(1, static_cast<int>(bits));
    for (double& x : key) x -= bits > 0 ? modulus * std::floor(x / modulus) : 0;
  }
  Numbers ranks(step.shape[0], unknown);
  for (double next = 0; const std::size_t row : rows_in_order(keys)) ranks[row] = next++;
  return step.result(ranks);
}

/// `source_of` gets each rank and its row, and gives the rows to copy from and to.
template <class Rule>
Array copy_rows(const Step& step, Rule source_of) {
  const std::vector<std::size_t> rows = rows_in_order({step.operands[1].to_vector<double>()});
  Numbers result(element_count(step.shape), rows.empty() ? unknown : 0);
  const std::size_t width = result.size() / step.shape[0];
  for (std::size_t rank = 0; rank < rows.size(); ++rank) {
    const auto [from, to] = source_of(rank, rows[rank]);
    if (from)
      std::ranges::copy(numbers_of(step.x()).subspan(*from * width, width), &result[to * width]);
  }
  return step.result(result);
}

Array reorder_in_double(const Step& step) {
  return copy_rows(step, [back = step.number("back") == 1](std::size_t rank, std::size_t row) {
    return std::pair(std::optional(back ? rank : row), back ? row : rank);
  });
}

Array latest_before_in_double(const Step& step) {
  std::optional<std::size_t> latest;
  return copy_rows(step, [&](std::size_t /*rank*/, std::size_t row) {
    const bool is_source = std::cmp_less(row, step.x().shape()[0]);
    return std::pair(std::exchange(latest, is_source ? row : latest), row);
  });
}

Cost rank_cost(const Shapes& shapes) {
  constexpr double bits_of_any_number = 64;
  double total = 0;
  for (const std::int64_t bits : shapes.attributes.list("bits"))
    total += bits > 0 ? static_cast<double>(bits) : bits_of_any_number;
  return ranking_cost(extent(shapes.result), total, 0);
}

/// The ranks may have to be ranked first.
Cost move_cost(const Shapes& shapes) {
  Cost cost = ranking_cost(extent(shapes.operands[1]), 1, extent(shapes.result));
  cost.scratch = extent(shapes.result);
  return cost;
}

}  // namespace

std::int64_t count_ranked(const Request& request, const Type& type) {
  require(type.dims.size() == 1, "{}: keys and ranks have one axis, not the shape {}", request.name,
          to_string(type.dims));
  return fixed_size(request, type.dims[0]);
}

std::vector<std::size_t> rows_in_order(const std::vector<Numbers>& keys) {
  std::vector<std::size_t> rows(keys[0].size());
  std::iota(rows.begin(), rows.end(), 0);
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    if (std::ranges::any_of(*key, [](double x) { return std::isnan(x); })) return {};
    std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return (*key)[row]; });
  }
  return rows;
}

std::vector<Operator> ranking_operators() {
  return {
      {.name = "rank",
       .operands = {Operator::Signature::any_number, {"bits"}},
       .infer = infer_rank,
       .run = run_rank,
       .reference = portable(rank_in_double),
       .range = compares(Result::whole),
       .cost = rank_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{
                 {{wholes({n * n}, 0, 255)}, {{{"bits", {32}}}}},
                 {{truths({n}), wholes({n}, -2, 2), reals({n})}, {{{"bits", {1, 1, 0}}}}}};
           }},
      {.name = "random_ranks",
       .operands = 1,
       .infer =
           [](const Request& request) {
             return Type{DType::int64, {rows_in(request, request.operands[0])}};
           },
       .run =
           [](const Call& call) {
             return ranks_as_value(call.context, ops::random_ranks(call.context, call.shape[0]),
                                   call.shape[0]);
           },
       .reference = {[](const Step& step) { return step.result(Numbers(step.shape[0], unknown)); },
                     [](const Step& /*step*/) { return false; }},
       .range = exact(Result::whole),
       .cost = [](const Shapes& shapes) { return ranking_cost(extent(shapes.result), 1, 0); },
       .examples = [](std::int64_t n) { return Examples{{{reals({n * n})}}}; }},
      {.name = "reorder",
       .operands = {2, {"back"}},
       .infer = infer_reorder,
       .run =
           [](const Call& call) {
             const bool back = call.attributes.number("back") == 1;
             return ops::reorder(call.context, call.operands[0],
                                 *ops::ranks_of(call.context, call.operands[1]),
                                 back ? ops::Move::from_ranks : ops::Move::to_ranks);
           },
       .reference = portable(reorder_in_double),
       .range = exact(Result::any),
       .cost = move_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n, n}), wholes({n})}, {{{"back", {0}}}}},
                             {{truths({n}), wholes({n}, -2, 2)}, {{{"back", {1}}}}}};
           }},
      {.name = "latest_before",
       .operands = 2,
       .infer = infer_latest_before,
       .run =
           [](const Call& call) {
             return ops::latest_before(call.context, call.operands[0],
                                       *ops::ranks_of(call.context, call.operands[1]),
                                       call.shape[0]);
           },
       .reference = portable(latest_before_in_double),
       .range = exact(Result::any),
       .cost = move_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n / 2, n}), wholes({n})}},
                             {{truths({n}), wholes({n}, -2, 2)}}};
           }},
  };
}

}  // namespace plan

using namespace plan;

Tensor rank_rows(const std::vector<SortKey>& keys) {
  std::vector<Tensor> values;
  Shape bits;
  for (const SortKey& key : keys) {
    values.push_back(key.values);
    bits.push_back(key.bits);
  }
  return record("rank", values, {{{"bits", bits}}});
}

Tensor random_ranks(const Tensor& x) { return record("random_ranks", {x}); }

Tensor reorder(const Tensor& x, const Tensor& ranks) {
  return record("reorder", {x, ranks}, {{{"back", {0}}}});
}

Tensor restore_order(const Tensor& x, const Tensor& ranks) {
  return record("reorder", {x, ranks}, {{{"back", {1}}}});
}

Tensor latest_before(const Tensor& sources, const Tensor& ranks) {
  return record("latest_before", {sources, ranks});
}

Tensor row_numbers(std::int64_t count) {
  const Tensor one = constant(Array::scalar<std::int64_t>(1));
  return cumsum(broadcast_to(one, {count}), 0) - one;
}

}  // namespace tercet
