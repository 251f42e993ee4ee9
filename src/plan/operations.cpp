#include "tercet/operations.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ops/factors.h"
#include "plan/recording.h"
#include "plan/shape_rules.h"
#include "tercet/factors.h"

namespace tercet {
namespace {

using namespace plan;

Attributes sliding(const Tensor& x, const Window& window) {
  const auto filled = [&](const Shape& list, std::int64_t fallback) {
    return list.empty() ? Shape(std::max(x.rank() - 2, 0), fallback) : list;
  };
  return {{{"strides", filled(window.strides, 1)},
           {"dilations", filled(window.dilations, 1)},
           {"pads_before", filled(window.pads_before, 0)},
           {"pads_after", filled(window.pads_after, 0)}}};
}

Attributes pooling(const Tensor& x, const Shape& kernel, const PoolOptions& options) {
  Attributes attributes = sliding(x, options.window);
  attributes.lists["kernel"] = kernel;
  attributes.lists["ceil_mode"] = {options.ceil_mode};
  return attributes;
}

}  // namespace

Tensor constant(const Array& value) {
  if (is_floating(value.dtype())) {
    const std::vector<double> numbers = value.to_vector<double>();
    const auto bad = std::ranges::find_if(numbers, [](double x) { return !std::isfinite(x); });
    if (bad != numbers.end()) {
      refuse("constant: the value at {} is NaN or infinite, which no ring's range holds",
             position_in(value.shape(), bad - numbers.begin()));
    }
  }
  return record("constant", {}, {.values = value});
}

Tensor astype(const Tensor& x, DType dtype) {
  return dtype == x.dtype() ? x : record("astype", {x}, {}, {dtype, {}});
}

Tensor cast(const Tensor& x, DType dtype) {
  return casts_safely(x.dtype(), dtype) ? astype(x, dtype) : record("cast", {x}, {}, {dtype, {}});
}

Tensor add(const Tensor& x, const Tensor& y) { return record_binary("add", x, y); }

Tensor subtract(const Tensor& x, const Tensor& y) { return record_binary("subtract", x, y); }

Tensor multiply(const Tensor& x, const Tensor& y) { return record_binary("multiply", x, y); }

Array factor_digits(const Array& factors) { return ops::factor_digits(factors); }

Tensor scale(const Tensor& x, const Tensor& digits) { return record("scale", {x, digits}); }

Tensor negative(const Tensor& x) { return x * std::int8_t{-1}; }

Tensor matmul(const Tensor& x, const Tensor& y) {
  // A vector is a matrix whose added axis goes again afterwards.
  const Tensor product = record_binary("matmul", x.rank() == 1 ? reshape(x, {1, x.dims()[0]}) : x,
                                       y.rank() == 1 ? reshape(y, {y.dims()[0], 1}) : y);
  Dims dims = product.dims();
  if (x.rank() == 1) dims.erase(dims.end() - 2);
  if (y.rank() == 1) dims.pop_back();
  return reshape(product, dims);
}

Tensor sum(const Tensor& x, const Axes& axes, KeepDims keep) {
  const Tensor terms = x.dtype() == DType::boolean ? astype(x, DType::int64) : x;
  return record("sum", {terms}, reduction("sum", x, axes, keep));
}

Tensor mean(const Tensor& x, const Axes& axes, KeepDims keep) {
  return record("mean", {floating(x)}, reduction("mean", x, axes, keep));
}

Tensor variance(const Tensor& x, const Axes& axes, KeepDims keep, std::int64_t correction) {
  const Tensor deviations = x - mean(x, axes, KeepDims::yes);
  Tensor biased = mean(deviations * deviations, axes, keep);
  if (correction == 0) return biased;
  Dims counted;
  for (const std::int64_t axis : from_front("variance", x, axes)) counted.push_back(x.dims()[axis]);
  const Dim count = product_of(counted, "variance");
  require(!count.batched(), "variance: a correction needs a fixed batch size");
  require(count.factor() > correction, "variance: a correction of {} needs more than {} elements",
          correction, count.factor());
  const auto size = static_cast<double>(count.factor());
  return biased * (size / (size - static_cast<double>(correction)));
}

Tensor cumsum(const Tensor& x, std::int64_t axis) {
  const Tensor terms = x.dtype() == DType::boolean ? astype(x, DType::int64) : x;
  return record("cumsum", {terms}, {{{"axis", {from_front("cumsum", x, axis)}}}});
}

Tensor conv(const Tensor& x, const Tensor& weights, const Window& window, std::int64_t groups) {
  Attributes attributes = sliding(x, window);
  attributes.lists["groups"] = {groups};
  const DType dtype = common_type(x.dtype(), weights.dtype());
  return record("conv", {astype(x, dtype), astype(weights, dtype)}, attributes);
}

Tensor max_pool(const Tensor& x, const Shape& kernel, const PoolOptions& options) {
  return record("max_pool", {x}, pooling(x, kernel, options));
}

Tensor average_pool(const Tensor& x, const Shape& kernel, const PoolOptions& options) {
  Attributes attributes = pooling(x, kernel, options);
  attributes.lists["count_padding"] = {options.count_padding};
  return record("average_pool", {floating(x)}, attributes);
}

Tensor reshape(const Tensor& x, const Dims& dims) {
  if (dims == x.dims()) return x;
  Dims wanted = dims;
  if (const auto free = std::ranges::find(wanted, Dim(-1)); free != wanted.end()) {
    require(std::ranges::count(dims, Dim(-1)) == 1, "reshape: only one size of {} may be -1",
            to_string(dims));
    *free = 1;
    const Dim all = plan::product_of(x.dims(), "reshape");
    const Dim given = plan::product_of(wanted, "reshape");
    require(given.factor() > 0 && all.factor() % given.factor() == 0,
            "reshape: {} cannot take the shape {}", to_string(x.dims()), to_string(dims));
    const std::int64_t left = all.factor() / given.factor();
    *free = all.batched() && !given.batched() ? Dim::batch(left) : Dim(left);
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
  const bool to_the_end = stop >= (x.dims()[axis].batched() ? INT32_MAX : x.dims()[axis].factor());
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
