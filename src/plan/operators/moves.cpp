#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "plan/operators/families.h"

namespace tercet {
namespace plan {
namespace {

Type infer_constant(const Request& request) {
  const Array& values = request.attributes.values.value();
  return {values.dtype(), to_dims(values.shape())};
}

/// The size that `part` lacks to have as many elements as `whole`, if there is one.
std::optional<Dim> quotient_of(Dims whole, const Dims& part) {
  const std::int64_t all = element_count(at_batch(whole, 1));
  const std::int64_t given = element_count(at_batch(part, 1));
  if (all == 0) return given == 0 ? 1 : 0;
  if (given == 0) return std::nullopt;
  for (const Dim& dim : part) {
    if (!dim.is_open()) continue;
    const auto same = std::ranges::find(whole, dim.name(), &Dim::name);
    if (same == whole.end()) return std::nullopt;
    whole.erase(same);
  }
  if (all % given != 0) return std::nullopt;
  return product_of(whole, "reshape").with_factor(all / given);
}

Type infer_reshape(const Request& request) {
  const Type& x = request.operands[0];
  require(quotient_of(x.dims, request.wanted.dims) == Dim(1), "reshape: {} and {} differ in size",
          to_string(x.dims), to_string(request.wanted.dims));
  return {x.dtype, request.wanted.dims};
}

Type infer_transpose(const Request& request) {
  const Type& x = request.operands[0];
  const Shape& axes = request.attributes.list("axes");
  Dims dims;
  bool distinct = axes.size() == x.dims.size();
  for (const std::int64_t axis : axes) {
    dims.push_back(x.dims[checked_axis(request, axis)]);
    distinct = distinct && std::ranges::count(axes, axis) == 1;
  }
  require(distinct, "transpose: {} does not name each axis of {} once", to_string(axes),
          to_string(x.dims));
  return {x.dtype, dims};
}

Type infer_broadcast_to(const Request& request) {
  const Type& x = request.operands[0];
  require(broadcast_dims(x.dims, request.wanted.dims) == request.wanted.dims,
          "broadcast_to: {} does not broadcast to {}", to_string(x.dims),
          to_string(request.wanted.dims));
  return {x.dtype, request.wanted.dims};
}

Type infer_concatenate(const Request& request) {
  const Type& first = request.operands[0];
  const std::int64_t axis = checked_axis(request, request.attributes.number("axis"));
  std::int64_t total = 0;
  for (const Type& part : request.operands) {
    Type expected = first;
    if (part.dims.size() == first.dims.size() &&
        part.dims[axis].name() == first.dims[axis].name()) {
      expected.dims[axis] = part.dims[axis];
    }
    require(part == expected, "concatenate: {} {} and {} {} cannot be joined along axis {}",
            name_of(first.dtype), to_string(first.dims), name_of(part.dtype), to_string(part.dims),
            axis);
    total = element_count({total + part.dims[axis].factor()});
  }
  Type result = first;
  result.dims[axis] = first.dims[axis].with_factor(total);
  return result;
}

Type infer_slice(const Request& request) {
  Type result = request.operands[0];
  Dim& dim = result.dims[checked_axis(request, request.attributes.number("axis"))];
  const std::int64_t size = fixed_size(request, dim);
  const std::int64_t start = request.attributes.number("start");
  const std::int64_t count = request.attributes.number("count");
  const std::int64_t step = request.attributes.number("step");
  const __int128_t last = start + (__int128_t{count} - 1) * step;
  require(step != 0 &&
              (count == 0 || (count > 0 && start >= 0 && start < size && last >= 0 && last < size)),
          "slice: {} elements from {} in steps of {} leave an axis of size {}", count, start, step,
          size);
  dim = count;
  return result;
}

Type infer_take(const Request& request) {
  Type result = request.operands[0];
  Dim& dim = result.dims[checked_axis(request, request.attributes.number("axis"))];
  const std::int64_t size = fixed_size(request, dim);
  const Shape& indices = request.attributes.list("indices");
  for (const std::int64_t index : indices) {
    require(index >= 0 && index < size, "take: the index {} is outside an axis of size {}", index,
            size);
  }
  dim = std::ssize(indices);
  return result;
}

Type infer_pad(const Request& request) {
  Type result = request.operands[0];
  const Shape& before = request.attributes.list("before");
  const Shape& after = request.attributes.list("after");
  require(before.size() == result.dims.size() && after.size() == result.dims.size(),
          "pad: {} and {} must each have an entry for every axis of {}", to_string(before),
          to_string(after), to_string(result.dims));
  for (std::size_t axis = 0; axis < before.size(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    require(std::min(before[axis], after[axis]) >= 0 &&
                std::max(before[axis], after[axis]) <= most_elements,
            "pad: {} and {} must be from 0 to 2^40", to_string(before), to_string(after));
    result.dims[axis] = before[axis] + fixed_size(request, result.dims[axis]) + after[axis];
  }
  return result;
}

Type infer_result(const Request& request) {
  const std::int64_t index = request.attributes.number("index");
  require(index >= 1 && index <= std::ssize(request.further),
          "result: the instruction has no further result {}", index);
  return request.further[index - 1];
}

Gather gather_of_transpose(Gather x, const Attributes& a, const Shape& /*shape*/) {
  return x.transpose(a.list("axes"));
}

Gather gather_of_broadcast_to(Gather x, const Attributes& /*a*/, const Shape& shape) {
  return x.broadcast_to(shape);
}

Gather gather_of_slice(Gather x, const Attributes& a, const Shape& /*shape*/) {
  return x.slice(a.number("axis"), a.number("start"), a.number("count"), a.number("step"));
}

Gather gather_of_take(Gather x, const Attributes& a, const Shape& /*shape*/) {
  return x.take(a.number("axis"), a.list("indices"));
}

Gather gather_of_pad(Gather x, const Attributes& a, const Shape& /*shape*/) {
  return x.pad(a.list("before"), a.list("after"));
}

Operator gathering(std::string_view name, Operator::Signature signature,
                   Type (*infer)(const Request&),
                   Gather (*gather)(Gather, const Attributes&, const Shape&),
                   Rule<Examples(std::int64_t)> examples) {
  return {.name = name,
          .operands = std::move(signature),
          .infer = infer,
          .run =
              [gather](const Call& call) {
                const ops::Value& x = call.operands[0];
                return ops::gather(call.context, x,
                                   gather(Gather(x.shape()), call.attributes, call.shape));
              },
          .reference = portable([gather](const Step& step) {
            return gather(step.source(), step.attributes, step.shape).apply(step.x());
          }),
          .range = exact(Result::moved),
          .cost = linear_cost,
          .examples = std::move(examples)};
}

Array concatenate_in_double(const Step& step) {
  std::vector<std::span<const std::byte>> parts;
  parts.reserve(step.operands.size());
  for (const Array& part : step.operands) parts.push_back(part.bytes());
  Numbers result(element_count(step.shape));
  join_rows(parts, element_count({step.shape.begin(), step.shape.begin() + step.number("axis")}),
            reinterpret_cast<std::byte*>(result.data()));
  return step.result(result);
}

/// An input is given, and never computed.
template <class T, class Given>
T never_computed(const Given& /*given*/) {
  fail(Failure::other, "internal error: an input was run as an instruction");
}

/// For what has no operands of its own to vary.
Examples no_examples(std::int64_t /*size*/) { return {}; }

}  // namespace

std::vector<Operator> moving_operators() {
  return {
      {.name = "input",
       .operands = 0,
       .infer = [](const Request& request) { return request.wanted; },
       .run = never_computed<ops::Value, Call>,
       .reference = portable(never_computed<Array, Step>),
       .range = exact(Result::moved),
       .cost = linear_cost,
       .examples = no_examples},
      {.name = "constant",
       .operands = 0,
       .infer = infer_constant,
       .run = [](const Call& call) { return ops::Value(call.attributes.values.value()); },
       .reference = portable(
           [](const Step& step) { return step.attributes.values.value().astype(DType::float64); }),
       .range = exact(Result::moved),
       .cost = linear_cost,
       .examples = no_examples},
      {.name = "result",
       .operands = {1, {"index"}},
       .infer = infer_result,
       .run =
           [](const Call& call) {
             return call.further[call.attributes.number("index") - 1].detached();
           },
       .reference = {[](const Step& step) { return step.further[step.number("index") - 1]; },
                     [](const Step& /*step*/) { return false; }},
       .range = exact(Result::moved),
       .cost = linear_cost,
       .examples = no_examples},
      {.name = "reshape",
       .operands = 1,
       .infer = infer_reshape,
       .run = [](const Call& call) { return call.operands[0]; },
       .reference = portable([](const Step& step) { return step.x(); }),
       .range = exact(Result::moved),
       .cost = linear_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n, n})}, {}, {DType::float64, {n * n}}}};
           },
       .arithmetic = Arithmetic::reshaping},
      {.name = "concatenate",
       .operands = {Operator::Signature::any_number, {"axis"}},
       .infer = infer_concatenate,
       .run =
           [](const Call& call) {
             return ops::concatenate(call.context, call.operands, call.attributes.number("axis"));
           },
       .reference = portable(concatenate_in_double),
       .range = exact(Result::moved),
       .cost = linear_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n, n}), reals({n, 2})}, {{{"axis", {1}}}}}};
           }},
      gathering("transpose", {1, {"axes"}}, infer_transpose, gather_of_transpose,
                one_number({{{"axes", {1, 0}}}})),
      gathering("broadcast_to", 1, infer_broadcast_to, gather_of_broadcast_to,
                [](std::int64_t n) {
                  return Examples{{{reals({n, 1})}, {}, {DType::float64, {2, n, n}}}};
                }),
      gathering("slice", {1, {"axis", "start", "count", "step"}}, infer_slice, gather_of_slice,
                one_number({{{"axis", {1}}, {"start", {4}}, {"count", {2}}, {"step", {-3}}}})),
      gathering("take", {1, {"axis", "indices"}}, infer_take, gather_of_take,
                one_number({{{"axis", {0}}, {"indices", {2, 0, 2}}}})),
      gathering("pad", {1, {"before", "after"}}, infer_pad, gather_of_pad,
                one_number({{{"before", {1, 0}}, {"after", {0, 2}}}})),
  };
}

}  // namespace plan

using namespace plan;

Tensor constant(const Array& value) {
  if (is_floating(value.dtype())) {
    const std::vector<double> numbers = value.to_vector<double>();
    const auto bad = std::ranges::find_if(numbers, [](double x) { return std::isnan(x); });
    if (bad != numbers.end()) {
      refuse("constant: the value at {} is NaN, which no ring's range holds",
             position_in(value.shape(), bad - numbers.begin()));
    }
  }
  return record("constant", {}, {.values = value});
}

Tensor reshape(const Tensor& x, const Dims& dims) {
  if (dims == x.dims()) return x;
  Dims wanted = dims;
  if (const auto free = std::ranges::find(wanted, Dim(-1)); free != wanted.end()) {
    require(std::ranges::count(dims, Dim(-1)) == 1, "reshape: only one size of {} may be -1",
            to_string(dims));
    *free = 1;
    const std::optional<Dim> left = quotient_of(x.dims(), wanted);
    require(left && element_count(at_batch(wanted, 1)) > 0, "reshape: {} cannot take the shape {}",
            to_string(x.dims()), to_string(dims));
    *free = left.value();
  }
  return wanted == x.dims() ? x : record("reshape", {x}, {}, {x.dtype(), wanted});
}

Tensor transpose(const Tensor& x, const Axes& axes) {
  Axes order = from_front("transpose", x, axes);
  if (axes.empty()) std::ranges::reverse(order);
  return record("transpose", {x}, {{{"axes", order}}});
}

Tensor broadcast_to(const Tensor& x, const Dims& dims) {
  return dims == x.dims() ? x : record("broadcast_to", {x}, {}, {x.dtype(), dims});
}

Tensor concatenate(const std::vector<Tensor>& parts, std::int64_t axis) {
  require(!parts.empty(), "concatenate: it needs at least one tensor");
  DType dtype = parts[0].dtype();
  for (const Tensor& part : parts) dtype = common_type(dtype, part.dtype());
  std::vector<Tensor> operands;
  operands.reserve(parts.size());
  for (const Tensor& part : parts) operands.push_back(astype(part, dtype));
  return record("concatenate", operands, {{{"axis", {from_front("concatenate", parts[0], axis)}}}});
}

Tensor slice(const Tensor& x, std::int64_t axis, std::int64_t start, std::int64_t stop,
             std::int64_t step) {
  axis = from_front("slice", x, axis);
  require(step != 0, "slice: the step must not be 0");
  // Exporters write the end of an axis as the largest 32-bit or 64-bit integer.
  const bool to_the_end = stop >= (x.dims()[axis].is_open() ? INT32_MAX : x.dims()[axis].factor());
  if (start == 0 && step == 1 && to_the_end) return x;

  const std::int64_t size = x.dims()[axis].factor();
  step = std::clamp(step, -most_elements, most_elements);
  const auto bound = [&](std::int64_t index) {
    if (index < 0) index += size;
    return step > 0 ? std::clamp<std::int64_t>(index, 0, size)
                    : std::clamp<std::int64_t>(index, -1, size - 1);
  };
  const std::int64_t distance = step > 0 ? bound(stop) - bound(start) : bound(start) - bound(stop);
  const std::int64_t count = divide_up(std::max<std::int64_t>(distance, 0), std::abs(step));
  return record(
      "slice", {x},
      {{{"axis", {axis}}, {"start", {bound(start)}}, {"count", {count}}, {"step", {step}}}});
}

Tensor take(const Tensor& x, const Array& indices, std::int64_t axis) {
  axis = from_front("take", x, axis);
  const std::int64_t size = x.dims()[axis].factor();
  Shape flat = indices.to_vector<std::int64_t>();
  for (std::int64_t& index : flat) index += index < 0 && index >= -size ? size : 0;
  Dims dims = x.dims();
  dims.insert(dims.erase(dims.begin() + axis), indices.shape().begin(), indices.shape().end());
  return reshape(record("take", {x}, {{{"axis", {axis}}, {"indices", flat}}}), dims);
}

Tensor pad(const Tensor& x, const Shape& before, const Shape& after) {
  return record("pad", {x}, {{{"before", before}, {"after", after}}});
}

}  // namespace tercet
