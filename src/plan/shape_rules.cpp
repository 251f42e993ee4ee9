#include "plan/shape_rules.h"

#include <algorithm>
#include <array>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "base/window.h"
#include "ops/factors.h"

namespace tercet::plan {
namespace {

constexpr std::int64_t largest_window_entry = 1 << 20;

std::int64_t checked_axis(const Request& request, std::int64_t axis) {
  const Dims& dims = request.operands[0].dims;
  require(axis >= 0 && axis < std::ssize(dims), "{}: a tensor of shape {} has no axis {}",
          request.name, to_string(dims), axis);
  return axis;
}

std::int64_t fixed_size(const Request& request, const Dim& dim) {
  require(!dim.batched(),
          "{}: it cannot act along an axis whose size is still open; fix the batch size",
          request.name);
  return dim.factor();
}

/// The operands' common type.
DType number_type(const Request& request) {
  const DType dtype = request.operands[0].dtype;
  for (const Type& operand : request.operands) {
    require(operand.dtype == dtype, "{}: the types {} and {} differ", request.name, name_of(dtype),
            name_of(operand.dtype));
  }
  require(dtype != DType::boolean, "{}: convert the bool tensor to a number type first",
          request.name);
  return dtype;
}

Type require_floating(const Request& request, Type type) {
  require(is_floating(type.dtype), "{}: it needs a floating type, not {}", request.name,
          name_of(type.dtype));
  return type;
}

void require_integer(const Request& request, const Type& type) {
  require(!is_floating(type.dtype) && type.dtype != DType::boolean,
          "{}: it needs an integer type, not {}", request.name, name_of(type.dtype));
}

void require_truth(const Request& request, const Type& type) {
  require(type.dtype == DType::boolean, "{}: it needs bool, not {}; compare or cast it first",
          request.name, name_of(type.dtype));
}

Dims broadcast_operands(const Request& request) {
  Dims dims = request.operands[0].dims;
  for (const Type& operand : request.operands.subspan(1)) {
    const std::optional<Dims> wider = broadcast_dims(dims, operand.dims);
    if (!wider) {
      refuse("{}: the shapes {} and {} do not broadcast", request.name, to_string(dims),
             to_string(operand.dims));
    }
    dims = *wider;
  }
  return dims;
}

/// Checks the window, and gives the operand's dimensions with the spatial ones slid over.
Dims slide_over(const Request& request, const Shape& kernel, bool ceil_mode) {
  Dims dims = request.operands[0].dims;
  require(dims.size() >= 3 && kernel.size() + 2 == dims.size(),
          "{}: a kernel of shape {} needs [batch, channels] and as many spatial axes, not {}",
          request.name, to_string(kernel), to_string(dims));
  const Window window = window_of(request.attributes);
  const auto check_list = [&](const Shape& list, const char* name, std::int64_t least) {
    require(list.size() == kernel.size() && std::ranges::min(list) >= least &&
                std::ranges::max(list) <= largest_window_entry,
            "{}: the {} {} must have {} entries from {} to 2^20", request.name, name,
            to_string(list), kernel.size(), least);
  };
  check_list(kernel, "kernel", 1);
  check_list(window.strides, "strides", 1);
  check_list(window.dilations, "dilations", 1);
  check_list(window.pads_before, "leading pads", 0);
  check_list(window.pads_after, "trailing pads", 0);
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const Slide slide(window, axis, fixed_size(request, dims[axis + 2]), kernel[axis]);
    require(slide.size > 0 && slide.places(ceil_mode) > 0, "{}: the kernel {} does not fit into {}",
            request.name, to_string(kernel), to_string(request.operands[0].dims));
    dims[axis + 2] = slide.places(ceil_mode);
  }
  return dims;
}

bool flag(const Attributes& attributes, std::string_view name) {
  const std::int64_t value = attributes.number(name);
  require(value == 0 || value == 1, "the attribute {} must be 0 or 1", name);
  return value == 1;
}

}  // namespace

Window window_of(const Attributes& attributes) {
  return {attributes.list("strides"), attributes.list("dilations"), attributes.list("pads_before"),
          attributes.list("pads_after")};
}

PoolOptions pool_options_of(const Attributes& attributes) {
  return {window_of(attributes), flag(attributes, "ceil_mode"),
          attributes.lists.contains("count_padding") && flag(attributes, "count_padding")};
}

Dim product_of(const Dims& dims, std::string_view operation) {
  const std::int64_t factor = element_count(at_batch(dims, 1));
  const auto open = std::ranges::count_if(dims, &Dim::batched);
  require(open <= 1, "{}: the shape {} holds the batch size more than once; fix the batch size",
          operation, to_string(dims));
  return open == 1 ? Dim::batch(factor) : Dim(factor);
}

namespace rule {

Type input(const Request& request) { return request.wanted; }

Type constant(const Request& request) {
  const Array& values = request.attributes.values.value();
  return {values.dtype(), to_dims(values.shape())};
}

Type astype(const Request& request) {
  const Type& from = request.operands[0];
  require(casts_safely(from.dtype, request.wanted.dtype),
          "astype: converting {} to {} could change a secret value, and is not supported",
          name_of(from.dtype), name_of(request.wanted.dtype));
  return {request.wanted.dtype, from.dims};
}

Type unary(const Request& request) { return {number_type(request), request.operands[0].dims}; }

Type binary(const Request& request) {
  const Dims dims = broadcast_operands(request);
  return {number_type(request), dims};
}

Type cast(const Request& request) {
  const Type& from = request.operands[0];
  require(!casts_safely(from.dtype, request.wanted.dtype), "cast: {} to {} is an astype",
          name_of(from.dtype), name_of(request.wanted.dtype));
  return {request.wanted.dtype, from.dims};
}

Type real_unary(const Request& request) { return require_floating(request, unary(request)); }

Type real_binary(const Request& request) { return require_floating(request, binary(request)); }

Type scale(const Request& request) {
  const Type& digits = request.operands[1];
  require(digits.dtype == DType::int64 && !digits.dims.empty() &&
              digits.dims[0] == ops::digits_of_a_factor,
          "scale: it needs the digits that factor_digits gives, not {} {}", name_of(digits.dtype),
          to_string(digits.dims));
  const Type& x = request.operands[0];
  const std::array operands{x, Type{x.dtype, {digits.dims.begin() + 1, digits.dims.end()}}};
  return real_binary({request.name, operands, request.attributes, request.wanted});
}

Type whole_binary(const Request& request) {
  require_integer(request, request.operands[0]);
  return binary(request);
}

Type comparison(const Request& request) { return {DType::boolean, binary(request).dims}; }

Type logical(const Request& request) {
  for (const Type& operand : request.operands) require_truth(request, operand);
  return {DType::boolean, broadcast_operands(request)};
}

Type where(const Request& request) {
  require_truth(request, request.operands[0]);
  const DType x = request.operands[1].dtype, y = request.operands[2].dtype;
  require(x == y, "where: the types {} and {} differ", name_of(x), name_of(y));
  return {x, broadcast_operands(request)};
}

Type along_axis(const Request& request) {
  const std::int64_t axis = checked_axis(request, request.attributes.number("axis"));
  fixed_size(request, request.operands[0].dims[axis]);
  return unary(request);
}

Type real_along_axis(const Request& request) {
  return require_floating(request, along_axis(request));
}

Type layer_norm(const Request& request) {
  const Type& x = request.operands[0];
  const Shape& axes = request.attributes.list("axes");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    fixed_size(request, x.dims[checked_axis(request, axes[i])]);
    require(i == 0 || axes[i] == axes[i - 1] + 1,
            "layer_norm: the axes {} are not neighbours; transpose the tensor first",
            to_string(axes));
  }
  require(request.operands[1].dims.empty(), "layer_norm: epsilon must be one number");
  return require_floating(request, x);
}

Type sort(const Request& request) {
  Type result = along_axis(request);
  flag(request.attributes, "descending");
  Dim& dim = result.dims[request.attributes.number("axis")];
  const std::int64_t count = request.attributes.number("count");
  require(count >= 0 && count <= dim.factor(), "{}: an axis of size {} does not have {} elements",
          request.name, dim.factor(), count);
  dim = count;
  return result;
}

Type argsort(const Request& request) { return {DType::int64, sort(request).dims}; }

Type look_up(const Request& request) {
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

Type one_hot(const Request& request) {
  require_integer(request, request.operands[0]);
  const std::int64_t classes = request.attributes.number("classes");
  require(classes > 0, "one_hot: there must be at least one class, not {}", classes);
  Dims dims = request.operands[0].dims;
  dims.emplace_back(classes);
  return {DType::boolean, dims};
}

Type matmul(const Request& request) {
  const Dims& x = request.operands[0].dims;
  const Dims& y = request.operands[1].dims;
  require(x.size() >= 2 && y.size() >= 2, "matmul: {} and {} are not both matrices", to_string(x),
          to_string(y));
  require(x.back() == y.end()[-2], "matmul: the inner sizes of {} and {} differ", to_string(x),
          to_string(y));
  std::optional<Dims> dims = broadcast_dims({x.begin(), x.end() - 2}, {y.begin(), y.end() - 2});
  if (!dims)
    refuse("matmul: the leading axes of {} and {} do not broadcast", to_string(x), to_string(y));
  dims->insert(dims->end(), {x.end()[-2], y.back()});
  return {number_type(request), *dims};
}

Type conv(const Request& request) {
  const Dims& image = request.operands[0].dims;
  Shape weights;
  for (const Dim& dim : request.operands[1].dims) weights.push_back(fixed_size(request, dim));
  require(weights.size() >= 3, "conv: weights of shape {} are not [filters, channels, kernel...]",
          to_string(weights));
  Dims dims = slide_over(request, {weights.begin() + 2, weights.end()}, false);
  const std::int64_t channels = fixed_size(request, image[1]);
  const std::int64_t groups = request.attributes.number("groups");
  require(groups > 0 && channels % groups == 0 && weights[0] % groups == 0 &&
              channels / groups == weights[1],
          "conv: the channels of {} do not suit weights of shape {} in {} group(s)",
          to_string(image), to_string(weights), groups);
  dims[1] = weights[0];
  return {number_type(request), dims};
}

Type max_pool(const Request& request) {
  return {number_type(request), slide_over(request, request.attributes.list("kernel"),
                                           pool_options_of(request.attributes).ceil_mode)};
}

Type average_pool(const Request& request) { return require_floating(request, max_pool(request)); }

Type reduce(const Request& request) {
  const Shape& axes = request.attributes.list("axes");
  require(std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end(),
          "{}: the axes {} must differ and be in order", request.name, to_string(axes));
  Dims dims = request.operands[0].dims;
  for (const std::int64_t axis : axes) dims[checked_axis(request, axis)] = 1;
  if (!flag(request.attributes, "keep")) {
    for (std::size_t i = axes.size(); i-- > 0;) dims.erase(dims.begin() + axes[i]);
  }
  return {number_type(request), dims};
}

Type mean(const Request& request) { return require_floating(request, reduce(request)); }

Type argmax(const Request& request) {
  request.attributes.number("axes");
  flag(request.attributes, "last");
  return {DType::int64, reduce(request).dims};
}

Type reshape(const Request& request) {
  const Type& x = request.operands[0];
  require(product_of(x.dims, "reshape") == product_of(request.wanted.dims, "reshape"),
          "reshape: {} and {} differ in size", to_string(x.dims), to_string(request.wanted.dims));
  return {x.dtype, request.wanted.dims};
}

Type transpose(const Request& request) {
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

Type broadcast_to(const Request& request) {
  const Type& x = request.operands[0];
  require(broadcast_dims(x.dims, request.wanted.dims) == request.wanted.dims,
          "broadcast_to: {} does not broadcast to {}", to_string(x.dims),
          to_string(request.wanted.dims));
  return {x.dtype, request.wanted.dims};
}

Type concatenate(const Request& request) {
  const Type& first = request.operands[0];
  const std::int64_t axis = checked_axis(request, request.attributes.number("axis"));
  const bool open = first.dims[axis].batched();
  std::int64_t total = 0;
  for (const Type& part : request.operands) {
    Type expected = first;
    if (part.dims.size() == first.dims.size() && part.dims[axis].batched() == open) {
      expected.dims[axis] = part.dims[axis];
    }
    require(part == expected, "concatenate: {} {} and {} {} cannot be joined along axis {}",
            name_of(first.dtype), to_string(first.dims), name_of(part.dtype), to_string(part.dims),
            axis);
    total = element_count({total + part.dims[axis].factor()});
  }
  Type result = first;
  result.dims[axis] = open ? Dim::batch(total) : Dim(total);
  return result;
}

Type slice(const Request& request) {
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

Type take(const Request& request) {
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

Type pad(const Request& request) {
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

}  // namespace rule
}  // namespace tercet::plan
