#include "runtime/inputs.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "protocols/clear/shapes_only.h"
#include "ring/encoding.h"

namespace tercet::runtime {
namespace {

Array as_declared(const Plan::Input& input, const Array& values) {
  try {
    return is_floating(input.dtype) ? values : values.astype(input.dtype);
  } catch (const Error& error) {
    refuse("{} must have the type {}, but {}", describe(input), name_of(input.dtype), error.what());
  }
}

}  // namespace

std::string describe(const Plan::Input& input) { return fmt::format("input \"{}\"", input.name); }

void match_shape(const Plan::Input& input, const Shape& shape, Sizes& sizes) {
  std::string known;
  for (const Dim& dim : input.dims) {
    const auto size = sizes.find(std::string(dim.name()));
    if (size != sizes.end())
      known = fmt::format(", and the other inputs have a {} of {}", dim.name(), size->second);
  }
  for (std::size_t axis = 0; axis < std::min(shape.size(), input.dims.size()); ++axis) {
    const Dim& dim = input.dims[axis];
    if (dim.is_open()) sizes.emplace(dim.name(), shape[axis] / dim.factor());
  }
  require(to_dims(shape) == with_sizes(input.dims, sizes),
          "{} has the shape {}, but it must be {}{}", describe(input), to_string(shape),
          to_string(input.dims), known);
}

Array public_value(const Plan::Input& input, const Array& values) {
  if (!is_floating(input.dtype)) return as_declared(input, values);
  Array numbers = values.astype(DType::float64);
  const std::vector<double> all = numbers.to_vector<double>();
  require(std::ranges::all_of(all, [](double x) { return std::isfinite(x); }),
          "{} has NaN or an infinity, which no ring's range holds", describe(input));
  return numbers;
}

ops::Context context_of(const Roster& roster, protocols::Protocol& protocol, ops::Guard* guard) {
  const Settings& settings = roster.settings();
  const bool has_modulus = !settings.modulus.empty();
  ops::Context context{protocol, settings.frac_bits, settings.rounding, has_modulus};
  if (!has_modulus && roster.ring().width() > settings.ring_bits)
    context.input_ring_bits = settings.ring_bits;
  context.max_abs = settings.max_abs;
  context.checks_owners = roster.protocol().catches_cheating;
  if (!settings.guard || guard == nullptr) return context;
  context.guard = guard;
  if (has_modulus) return context;

  // A ReLU's result is then a factor that needs no test of its own.
  context.narrowed_bits = context.size_bits() / 2;
  if (settings.range == ValueRange::network) return context;
  context.lifts_products = 2 * context.ring_bits() <= ring::Ring::widest;
  if (settings.range == ValueRange::automatic) {  // no more than the named ring leaves a product
    const int sure = std::max(settings.ring_bits - 1 - settings.frac_bits, 2);
    context.narrowed_bits = context.lifts_products ? sure + protocol.test_slack() : 0;
  }
  return context;
}

bool is_modular(const Roster& roster, const plan::Program& program) {
  return (!roster.settings().guard || !roster.settings().modulus.empty()) &&
         plan::is_modular(program);
}

Encoder::Encoder(const Roster& roster, std::optional<bool> is_modular)
    : shapes_only_(protocols::start_shapes_only(roster.ring())),
      context_(context_of(roster, *shapes_only_, idle_guard_.get())) {
  context_.is_modular = is_modular.value_or(context_.is_modular);
}

ring::RingTensor Encoder::encode(const Array& values, const std::string& what) const {
  return ops::encode_input(context_, values, values.dtype(), what);
}

ring::RingTensor Encoder::encode(const Plan::Input& input, const Array& values) const {
  return ops::encode_input(context_, as_declared(input, values), input.dtype, describe(input));
}

Array Encoder::decode(const ring::RingTensor& elements, DType dtype,
                      const std::string& what) const {
  return ring::decode(elements, ops::home_scale(context_, dtype), dtype, what);
}

}  // namespace tercet::runtime
