#include "plan/operators/recording.h"

#include <algorithm>
#include <numeric>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"

namespace tercet::plan {
namespace {

bool is_plain_number(const Tensor& x) { return x.rank() == 0 && !TensorAccess::node(x)->home; }

}  // namespace

DType common_type(DType x, DType y) {
  if (is_floating(x) != is_floating(y)) return is_floating(x) ? x : y;
  if (is_floating(x)) return std::max(x, y);
  if (casts_safely(x, y)) return y;
  return casts_safely(y, x) ? x : DType::int64;
}

DType common_type(const Tensor& x, const Tensor& y) {
  if (is_floating(x.dtype()) && is_floating(y.dtype()) && is_plain_number(x) != is_plain_number(y))
    return is_plain_number(x) ? y.dtype() : x.dtype();
  return common_type(x.dtype(), y.dtype());
}

Tensor record_binary(std::string_view name, const Tensor& x, const Tensor& y) {
  const DType dtype = common_type(x, y);
  return record(name, {astype(x, dtype), astype(y, dtype)});
}

Tensor floating(const Tensor& x) { return is_floating(x.dtype()) ? x : astype(x, DType::float64); }

std::int64_t from_front(const char* name, const Tensor& x, std::int64_t axis) {
  require(axis >= -x.rank() && axis < x.rank(), "{}: a tensor of shape {} has no axis {}", name,
          to_string(x.dims()), axis);
  return axis < 0 ? axis + x.rank() : axis;
}

Axes from_front(const char* name, const Tensor& x, Axes axes) {
  for (std::int64_t& axis : axes) axis = from_front(name, x, axis);
  if (axes.empty()) {
    axes.resize(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
  }
  return axes;
}

Tensor record_real(std::string_view name, const Tensor& x) { return record(name, {floating(x)}); }

}  // namespace tercet::plan
