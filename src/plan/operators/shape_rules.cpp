#include "plan/operators/shape_rules.h"

#include <algorithm>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"

namespace tercet::plan {

std::int64_t checked_axis(const Request& request, std::int64_t axis) {
  const Dims& dims = request.operands[0].dims;
  require(axis >= 0 && axis < std::ssize(dims), "{}: a tensor of shape {} has no axis {}",
          request.name, to_string(dims), axis);
  return axis;
}

std::int64_t fixed_size(const Request& request, const Dim& dim) {
  require(!dim.is_open(),
          "{}: it cannot act along an axis whose size is still open; fix the {} size", request.name,
          dim.name());
  return dim.factor();
}

void require_within_rows(const Request& request, std::int64_t axis) {
  const Dim& dim = request.operands[0].dims[checked_axis(request, axis)];
  if (dim.batched()) fixed_size(request, dim);
}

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

bool flag(const Attributes& attributes, std::string_view name) {
  const std::int64_t value = attributes.number(name);
  require(value == 0 || value == 1, "the attribute {} must be 0 or 1", name);
  return value == 1;
}

Dim product_of(const Dims& dims, std::string_view operation) {
  const std::int64_t factor = element_count(at_batch(dims, 1));
  require(std::ranges::count_if(dims, &Dim::is_open) <= 1,
          "{}: the shape {} holds the batch size or another open size more than once; fix them",
          operation, to_string(dims));
  const auto open = std::ranges::find_if(dims, &Dim::is_open);
  return open == dims.end() ? Dim(factor) : open->with_factor(factor);
}

Type infer_unary(const Request& request) {
  return {number_type(request), request.operands[0].dims};
}

Type infer_binary(const Request& request) {
  const Dims dims = broadcast_operands(request);
  return {number_type(request), dims};
}

Type infer_real_unary(const Request& request) {
  return require_floating(request, infer_unary(request));
}

Type infer_real_binary(const Request& request) {
  return require_floating(request, infer_binary(request));
}

Type infer_along_axis(const Request& request) {
  require_within_rows(request, request.attributes.number("axis"));
  return infer_unary(request);
}

}  // namespace tercet::plan
