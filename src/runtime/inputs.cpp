#include "runtime/inputs.h"

#include <algorithm>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"

namespace tercet::runtime {

std::string describe(const Plan::Input& input) { return fmt::format("input \"{}\"", input.name); }

void match_shape(const Plan::Input& input, const Shape& shape, std::optional<std::int64_t>& batch) {
  const bool was_known = batch.has_value() && is_batched(input.dims);
  for (std::size_t axis = 0; axis < std::min(shape.size(), input.dims.size()) && !batch; ++axis) {
    if (input.dims[axis].batched()) batch = shape[axis] / input.dims[axis].factor();
  }
  require(
      shape == at_batch(input.dims, batch.value_or(1)), "{} has the shape {}, but it must be {}{}",
      describe(input), to_string(shape), to_string(input.dims),
      was_known ? fmt::format(", and the other inputs have a batch of {}", batch.value_or(1)) : "");
}

ring::RingTensor encode_input(const ops::Context& context, const Plan::Input& input, Array values) {
  try {
    if (!is_floating(input.dtype)) values = values.astype(input.dtype);
  } catch (const Error& error) {
    refuse("{} must have the type {}, but {}", describe(input), name_of(input.dtype), error.what());
  }
  return ops::encode(context, values, ops::home_scale(context, input.dtype), describe(input));
}

}  // namespace tercet::runtime
