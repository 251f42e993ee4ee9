#include "check/limits.h"

#include <algorithm>
#include <utility>

#include "base/shapes.h"
#include "check/fixed_point.h"
#include "plan/chunks.h"
#include "protocols/rehearsal.h"

namespace tercet::check {

Limits limits_of(const Sample& sample, const session::Roster& roster) {
  const ring::Ring& ring = roster.ring();
  const auto rehearsal = protocols::start_rehearsal(ring);
  FixedPoint fixed(sample.program, roster, *rehearsal);
  const ops::Context& context = fixed.context();
  Limits limits = {.bits = std::vector<std::optional<int>>(sample.size()),
                   .ring_bits = context.is_modular ? ring.width() : context.ring_bits()};
  // A modular plan may use every signed number. For a modulus, this is the power of two below.
  const int whole = ring.width() - (ring.kind() == ring::Ring::Kind::any_modulus ? 2 : 1);

  const std::int64_t batch = plan::has_independent_rows(sample.program) ? 1 : sample.batch;
  int next = 0;
  const auto note = [&](int index, const ops::Value& value) {
    next = index + 1;
    if (value.is_public()) return;
    limits.bits[index] =
        context.is_modular ? whole : context.size_bits() - value.secret(context).scale;
  };
  try {
    std::vector<ops::Value> inputs;
    while (next < sample.program.input_count) {
      const plan::Type& type = sample[next].type;
      inputs.push_back(
          fixed.share(ring::RingTensor::blank(ring, at_batch(type.dims, batch)), type.dtype));
      note(next, inputs.back());
    }
    ops::settle(context, fixed.evaluate(std::move(inputs), batch, note));
    if (context.guard != nullptr) context.guard->verdict(context);
  } catch (const Error& error) {
    if (error.failure() != Failure::refused) throw;
    limits.refusal = {Fault::Kind::no_room, std::min(next, sample.size() - 1),
                      std::string("is refused: ") + error.what()};
  }
  return limits;
}

}  // namespace tercet::check
