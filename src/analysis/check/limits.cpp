#include "analysis/check/limits.h"

#include <algorithm>
#include <utility>

#include "analysis/check/fixed_point.h"
#include "base/shapes.h"
#include "plan/chunks.h"
#include "protocols/clear/shapes_only.h"

namespace tercet::check {

Limits limits_of(const Sample& sample, const runtime::Roster& roster) {
  const ring::Ring& ring = roster.ring();
  const auto shapes_only = protocols::start_shapes_only(ring);
  FixedPoint fixed(sample.program, roster, *shapes_only);
  const ops::Context& context = fixed.context();
  Limits limits = {.bits = std::vector<std::optional<int>>(sample.size()),
                   .ring_bits = context.is_modular ? ring.width() : context.ring_bits()};
  // A modular plan may use every signed number. For a modulus, this is the power of two below.
  const int whole = ring.width() - (ring.kind() == ring::Ring::Kind::any_modulus ? 2 : 1);

  const std::int64_t batch = plan::has_independent_rows(sample.program) ? 1 : sample.batch;
  std::vector<ops::Value> values;
  const auto value_of = [&](int index) {
    const plan::Type& type = sample[index].type;
    if (index < sample.program.input_count) {
      return fixed.share(ring::RingTensor::blank(ring, at_batch(type.dims, batch)), type.dtype);
    }
    std::vector<ops::Value> operands;
    for (const int operand : sample[index].operands) operands.push_back(values[operand]);
    return fixed.run(index, std::move(operands), batch);
  };
  try {
    for (int index = 0; index < sample.size(); ++index) {
      values.push_back(value_of(index));
      if (values[index].is_public()) continue;
      limits.bits[index] = context.is_modular
                               ? whole
                               : context.input_size_bits() - values[index].secret(context).scale;
    }
    for (const int result : sample.program.results) ops::settle(context, values[result]);
    if (context.guard != nullptr) context.guard->tag(context);
  } catch (const Error& error) {
    if (error.failure() != Failure::refused) throw;
    limits.refusal = {Fault::Kind::no_room,
                      std::min(static_cast<int>(values.size()), sample.size() - 1),
                      std::string("is refused: ") + error.what()};
  }
  return limits;
}

}  // namespace tercet::check
