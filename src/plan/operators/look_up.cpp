#include <algorithm>
#include <numeric>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/look_up.h"
#include "plan/operators/families.h"

namespace tercet {
namespace plan {
namespace {

Type infer_look_up(const Request& request) {
  const Dims& table = request.operands[0].dims;
  const Dims& indices = request.operands[1].dims;
  require_integer(request, request.operands[1]);
  require(table.size() >= 2 && !indices.empty(), "look_up: {} is not a table for the indices {}",
          to_string(table), to_string(indices));
  const std::int64_t size = fixed_size(request, table.end()[-2]);
  element_count({element_count(at_batch(indices, 1)), size});
  std::optional<Dims> dims =
      broadcast_dims({table.begin(), table.end() - 2}, {indices.begin(), indices.end() - 1});
  if (!dims) {
    refuse("look_up: the leading axes of {} and of the indices {} do not broadcast",
           to_string(table), to_string(indices));
  }
  dims->insert(dims->end(), {indices.back(), table.back()});
  return {request.operands[0].dtype, *dims};
}

Type infer_one_hot(const Request& request) {
  require_integer(request, request.operands[0]);
  const std::int64_t classes = request.attributes.number("classes");
  require(classes > 0, "one_hot: there must be at least one class, not {}", classes);
  Dims dims = request.operands[0].dims;
  dims.emplace_back(classes);
  return {DType::boolean, dims};
}

Array look_up_in_double(const Step& step) {
  const std::int64_t entries = step.x().shape().end()[-2];
  const std::int64_t count = step.shape.end()[-2];
  const std::int64_t width = step.shape.back();
  Shape table_shape = step.shape;
  table_shape.end()[-2] = entries;
  const bool is_shared = step.x().size() == entries * width;  // a large one must not be copied
  const Array tables = is_shared ? step.x() : broadcast(step.x(), table_shape);
  const Array indices = broadcast(step.operands[1], {step.shape.begin(), step.shape.end() - 1});

  Numbers result(element_count(step.shape), unknown);
  for (std::int64_t i = 0; i < std::ssize(result) / width; ++i) {
    const double given = numbers_of(indices)[i];
    const double index = given < 0 ? given + static_cast<double>(entries) : given;
    if (!(index >= 0 && index < static_cast<double>(entries))) continue;
    const auto row = (is_shared ? 0 : i / count * entries) + static_cast<std::int64_t>(index);
    std::ranges::copy(numbers_of(tables).subspan(row * width, width), &result[i * width]);
  }
  return step.result(result);
}

Array one_hot_in_double(const Step& step) {
  const std::int64_t classes = step.number("classes");
  Numbers result(element_count(step.shape));
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    const double label = numbers_of(step.x())[i / classes];
    const bool is_class = label >= 0 && label < static_cast<double>(classes);
    result[i] = !is_class ? unknown : label == static_cast<double>(i % classes) ? 1 : 0;
  }
  return step.result(result);
}

/// It multiplies the table by a mark for each index and each of the table's rows.
Cost look_up_cost(const Shapes& shapes) {
  constexpr double copies_of_a_mark = 2.2;
  if (const Shape& table = shapes.operands[0]; ops::looks_up_by_ranks(table, shapes.operands[1])) {
    const double all = extent(table) + extent(shapes.result), rows = all / extent({table.back()});
    Cost cost = ranking_cost(rows, std::log2(rows), all);
    cost.scratch = all;
    return cost;
  }
  const double rows = extent({shapes.operands[0].end()[-2]});
  Cost cost = matrix_cost(shapes, rows);
  cost.scratch = extent(shapes.operands[1]) * rows;
  cost.copies = copies_of_a_mark * cost.scratch;
  cost.largest = std::max(cost.largest, cost.scratch);
  cost.operations = cost.multiply_adds + operations_of_a_comparison * cost.largest;
  return cost;
}

Examples look_up_examples(std::int64_t n) {
  const auto rows = static_cast<double>(n);
  return {{{reals({n, 1}), wholes({n, n}, -rows, rows - 1)}},
          {{wholes({2, 40, 3}), wholes({2, n}, 0, 39)}}};
}

}  // namespace

std::vector<Operator> look_up_operators() {
  return {
      {.name = "look_up",
       .operands = 2,
       .infer = infer_look_up,
       .run = run_binary<ops::look_up>,
       .reference = portable(look_up_in_double),
       .range = {"Indices from -n to n - 1, for a table of n rows", {}, Result::any},
       .cost = look_up_cost,
       .examples = look_up_examples,
       .domain_fault = "an index outside its axis"},
      {.name = "one_hot",
       .operands = {1, {"classes"}},
       .infer = infer_one_hot,
       .run =
           [](const Call& call) {
             return ops::one_hot(call.context, call.operands[0], call.attributes.number("classes"));
           },
       .reference = portable(one_hot_in_double),
       .range = {"Labels from 0 to n - 1, for n classes", {}, Result::whole},
       .cost = per_element({.comparisons = 2}),
       .examples =
           [](std::int64_t n) {
             return Examples{{{wholes({n, n}, 0, 9)}, {{{"classes", {10}}}}}};
           },
       .domain_fault = "a label outside its classes"},
  };
}

}  // namespace plan

using namespace plan;

namespace {

Tensor move_axis(const Tensor& x, std::int64_t from, std::int64_t to) {
  if (from == to) return x;
  Axes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, order);
}

}  // namespace

Tensor take(const Tensor& x, const Tensor& indices, std::int64_t axis) {
  axis = from_front("take", x, axis);
  Dims others = x.dims();
  others.erase(others.begin() + axis);
  const Tensor table = reshape(move_axis(x, axis, 0), {x.dims()[axis], product_of(others, "take")});
  const Tensor rows =
      record("look_up", {table, indices.rank() == 0 ? reshape(indices, {1}) : indices});

  Dims dims = indices.dims();
  dims.insert(dims.end(), others.begin(), others.end());
  Axes order(dims.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + indices.rank(), order.begin() + indices.rank() + axis);
  return std::ranges::is_sorted(order) ? reshape(rows, dims)
                                       : transpose(reshape(rows, dims), order);
}

Tensor one_hot(const Tensor& labels, std::int64_t classes) {
  return record("one_hot", {labels}, {{{"classes", {classes}}}});
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis) {
  axis = from_front("take_along_axis", x, axis);
  require(indices.rank() == x.rank(), "take_along_axis: {} and the indices {} differ in rank",
          to_string(x.dims()), to_string(indices.dims()));
  const std::int64_t last = x.rank() - 1;
  const Tensor rows = move_axis(x, axis, last);
  Dims dims = rows.dims();
  dims.emplace_back(1);
  const Tensor picked = record("look_up", {reshape(rows, dims), move_axis(indices, axis, last)});
  dims = picked.dims();
  dims.pop_back();
  return move_axis(reshape(picked, dims), last, axis);
}

}  // namespace tercet
