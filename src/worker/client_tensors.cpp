#include "worker/client_tensors.h"

#include <bit>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/pieces.h"
#include "ring/packing.h"
#include "worker/client_shares.h"

namespace tercet::worker {

void ClientTensors::require_place(plan::Place place) const {
  require(static_cast<int>(std::bit_width(place)) <= roster_.settings().holders,
          "a tensor can be sent only to a holder");
}

void ClientTensors::require_data(const plan::Type& type, plan::Place place,
                                 const Buffer& data) const {
  const Shape shape = at_batch(type.dims, 1);
  const std::size_t size =
      place == plan::on_shares    ? runner_.unguarded().protocol.size_from_client(shape)
      : plan::is_at(place, self_) ? packed_size(roster_.ring(), element_count(shape))
                                  : 0;
  require(data.size() == size, "a tensor came as {} bytes, not {}", data.size(), size);
}

RoleTensor ClientTensors::take(const plan::Type& type, plan::Place place, const Buffer& data) {
  const Shape shape = at_batch(type.dims, 1);
  if (place == plan::on_shares)
    return runner_.as_input(runner_.unguarded().protocol.from_client(data, shape), type.dtype);
  const ring::Ring& ring = roster_.ring();
  return runner_.input_at(
      place,
      plan::is_at(place, self_) ? unpack(data, ring, shape) : ring::RingTensor::blank(ring, shape),
      type.dtype);
}

RoleTensor ClientTensors::take_input(const plan::Type& type, const Buffer& data, Checked checked) {
  RoleTensor x = runner_.move(take(type, entrance(), data), plan::on_shares);
  const ops::Context context = runner_.unguarded();
  if (client_holder_) return x;
  if (checked == Checked::where_it_matters && !is_narrow(context, type.dtype))
    return roster_.settings().guard ? runner_.as_untested(runner_.share_of(x), type.dtype) : x;
  return runner_.as_input(within_type(context, runner_.share_of(x), type.dtype), type.dtype);
}

committee::SavedTensor ClientTensors::save(const RoleTensor& x, const std::string& name,
                                           committee::Label label) {
  return {{name, x.type.dtype, x.type.dims},
          runner_.save(runner_.share_of(x)),
          x.verdict ? runner_.save(x.verdict->bits) : std::vector<ring::RingTensor>(),
          std::move(label)};
}

RoleTensor ClientTensors::unless_failed(const RoleTensor& fresh, const RoleTensor& old,
                                        const runtime::Verdict& verdict) {
  const ops::Context context = runner_.unguarded();
  const auto choose = [&](const protocols::Share& x, const protocols::Share& y) {
    return y + ops::times(context, x - y, verdict.bits);
  };
  RoleTensor chosen =
      runner_.as_result(choose(runner_.share_of(fresh), runner_.share_of(old)), fresh.type.dtype);
  if (old.verdict) chosen.verdict = {choose(ops::whole(context, 1), old.verdict->bits)};
  return chosen;
}

}  // namespace tercet::worker
