#include "worker/runner.h"

#include <bit>

#include "base/require.h"
#include "base/shapes.h"
#include "protocols/clear/shapes_only.h"
#include "protocols/clear/single_holder.h"
#include "ring/arithmetic.h"
#include "ring/encoding.h"
#include "ring/packing.h"
#include "runtime/job.h"
#include "worker/client_shares.h"

namespace tercet::worker {
namespace {

using plan::on_shares;
using protocols::Share;
using ring::RingTensor;

Shape shape_of(const plan::Type& type) { return at_batch(type.dims, 1); }

/// A copy that shares nothing that is paid later. If it `is_blank`, it has no data either.
RoleTensor copy_of(const RoleTensor& x, const ops::Context& context, bool is_blank) {
  const auto kept = [&](const Share& share) {
    return is_blank ? Share(RingTensor::blank(context.protocol.ring(), share.shape())) : share;
  };
  const ops::Secret secret = x.value.secret(context);
  return {x.type, x.place, secret.with(kept(secret.share)),
          x.passed ? std::optional(kept(*x.passed)) : std::nullopt};
}

}  // namespace

Runner::Runner(const runtime::Roster& roster, protocols::Protocol& protocol, net::Mesh& mesh,
               std::optional<RoleId> client_holder)
    : roster_(roster),
      shared_(protocol),
      links_(mesh),
      self_(mesh.self()),
      client_holder_(client_holder),
      single_holder_(protocols::start_single_holder(roster.ring())),
      shapes_only_(protocols::start_shapes_only(roster.ring())),
      idle_guard_(std::make_unique<ops::Guard>()) {}

void Runner::require_place(Place place) const {
  require(static_cast<int>(std::bit_width(place)) <= roster_.settings().holders,
          "a tensor can be sent only to a holder");
}

void Runner::require_data(const plan::Type& type, Place place, const Buffer& data) const {
  const bool has_part = place == on_shares ? roster_.is_holder(self_) : plan::is_at(place, self_);
  const bool is_seed = place == on_shares && !is_last_holder();
  const std::size_t whole = packed_size(roster_.ring(), element_count(shape_of(type)));
  const std::size_t size = !has_part ? 0 : is_seed ? crypto::Key::size : whole;
  require(data.size() == size, "a tensor came as {} bytes, not {}", data.size(), size);
}

RoleTensor Runner::take(const plan::Type& type, Place place, const Buffer& data) {
  const ring::Ring& ring = roster_.ring();
  RingTensor part = RingTensor::blank(ring, shape_of(type));
  if (plan::is_at(place, self_) || (place == on_shares && is_last_holder())) {
    part = unpack(data, ring, part.shape());
  } else if (place == on_shares && roster_.is_holder(self_)) {
    part = provider::Source(crypto::Key(data.span().first<crypto::Key::size>()))
               .draw(ring, part.shape());
  }
  if (place != on_shares) return own(type, place, part);
  return {type, place,
          ops::from_input(context_at(place), shared_.refresh(Share(part)), type.dtype)};
}

RoleTensor Runner::take_input(const plan::Type& type, const Buffer& data, Checked checked) {
  RoleTensor x = move(take(type, entrance(), data), on_shares);
  const bool matters = roster_.settings().guard || is_narrow(unguarded(), type.dtype);
  if (client_holder_ || (checked == Checked::where_it_matters && !matters)) return x;
  x.value = ops::from_input(context_at(on_shares),
                            within_type(unguarded(), share_of(x), type.dtype), type.dtype);
  return x;
}

RoleTensor Runner::own(const plan::Type& type, Place place, const RingTensor& clear) const {
  return {type, place, ops::from_input(context_at(place), Share(clear), type.dtype)};
}

RoleTensor Runner::blank(const plan::Type& type) const {
  return own(type, on_shares, RingTensor::blank(roster_.ring(), shape_of(type)));
}

RoleTensor Runner::move(const RoleTensor& x, Place place) {
  if (place == x.place) return x;
  if ((place & x.place) != 0) return narrowed(x, place);
  const ops::Secret settled = ops::settle(context_at(x.place), x.value);
  const Share value = place == on_shares ? settled.share : sealed({&x, 1}).back();
  RoleTensor moved{x.type, place, settled.with(carry(value, x.place, place))};
  if (x.passed) moved.passed = carry(*x.passed, x.place, place);
  return moved;
}

void Runner::rehearse(const plan::Program& program, const std::vector<RoleTensor>& inputs,
                      int opened, std::int64_t batch) const {
  std::vector<RoleTensor> blanks;
  blanks.reserve(inputs.size());
  for (const RoleTensor& input : inputs)
    blanks.push_back(copy_of(input, context_at(on_shares), true));
  run(*shapes_only_, program, std::move(blanks), on_shares, opened, {.batch = batch});
}

std::vector<RoleTensor> Runner::evaluate(const plan::Program& program,
                                         std::vector<RoleTensor> inputs, Place place, int opened,
                                         const plan::Evaluation& evaluation) {
  for (RoleTensor& input : inputs) {
    if (input.place != place) input = narrowed(input, place);
  }
  return run(context_at(place).protocol, program, std::move(inputs), place, opened, evaluation);
}

std::vector<Buffer> Runner::open(std::span<const RoleTensor> values) {
  const Place place = values.front().place;
  const std::vector<Share> shares = sealed(values);
  std::vector<RingTensor> terms;
  if (place == on_shares && client_holder_) {
    std::vector<protocols::Output> outputs;
    outputs.reserve(shares.size());
    for (const Share& share : shares) outputs.push_back({share, {*client_holder_}});
    terms = shared_.reveal(outputs);
  } else if (place == on_shares || self_ == plan::first_holder(place)) {
    for (const Share& share : shares)
      terms.push_back(place == on_shares ? shared_.summand(share) : share.part());
  }
  std::vector<Buffer> packed;
  for (const RingTensor& term : terms) {
    if (!term.is_blank()) packed.push_back(pack(term));
  }
  return packed;
}

bool Runner::tell(const Share& bit, RoleId holder) {
  const RingTensor opened = carry(bit, on_shares, plan::place_of(holder)).part();
  return opened.is_blank() || ring::decode(opened, 0, DType::boolean, "a bit").to_vector<bool>()[0];
}

Share Runner::share_of(const RoleTensor& x) const {
  return ops::settle(context_at(on_shares), x.value).share;
}

RoleTensor Runner::held(const Share& share) const {
  return {{DType::int64, to_dims(share.shape())},
          on_shares,
          ops::from_result(context_at(on_shares), share, DType::int64)};
}

committee::SavedTensor Runner::to_store(const RoleTensor& x, const std::string& name,
                                        committee::Label label) {
  return {{name, x.type.dtype, x.type.dims},
          shared_.refresh(share_of(x)).parts(),
          x.passed ? shared_.refresh(*x.passed).parts() : std::vector<RingTensor>(),
          std::move(label)};
}

RoleTensor Runner::from_store(const committee::SavedTensor& tensor) const {
  const Port& port = tensor.port;
  RoleTensor x{{port.dtype, port.dims},
               on_shares,
               ops::from_result(context_at(on_shares), Share(tensor.parts), port.dtype)};
  if (!tensor.passed.empty()) x.passed = Share(tensor.passed);
  return x;
}

ops::Context Runner::context_at(Place place) const {
  protocols::Protocol& protocol = place == on_shares          ? shared_
                                  : plan::is_at(place, self_) ? *single_holder_
                                                              : *shapes_only_;
  return runtime::context_of(roster_, protocol, *idle_guard_);
}

/// For some of the holders that have `x`.
RoleTensor Runner::narrowed(const RoleTensor& x, Place place) const {
  RoleTensor copy = copy_of(x, context_at(place), !plan::is_at(place, self_));
  copy.place = place;
  return copy;
}

std::vector<RoleTensor> Runner::run(protocols::Protocol& protocol, const plan::Program& program,
                                    std::vector<RoleTensor> inputs, Place place, int opened,
                                    const plan::Evaluation& evaluation) const {
  ops::Guard guard;
  const ops::Context context = runtime::context_of(roster_, protocol, guard);
  std::vector<ops::Value> values;
  for (const RoleTensor& input : std::exchange(inputs, {})) {
    // What the guard proves of a value must not outlive a run that fails.
    values.push_back(context.guard != nullptr ? input.value.detached() : input.value);
    if (context.guard != nullptr && input.passed)
      guard.require_non_negative(context,
                                 *input.passed - protocol.constant(scalar(roster_.ring(), 1)));
  }
  values = plan::evaluate(context, program, std::move(values), evaluation);
  ops::settle(context, std::span(values).first(opened));

  std::vector<RoleTensor> results;
  for (const ops::Value& value : values) {
    const plan::Type& type = program.instructions[program.results[results.size()]].type;
    results.push_back({{type.dtype, to_dims(value.shape())},
                       place,
                       value.is_public() ? ops::Value(value.secret(context)) : value});
  }
  if (context.guard != nullptr) {
    const Share passed = guard.verdict(context);
    for (RoleTensor& result : results) result.passed = passed;
  }
  if (evaluation.on_step && opened > 0) evaluation.on_step(plan::outputs_step);
  return results;
}

/// The settled values, or under the guard its bit and then each value times that bit.
std::vector<Share> Runner::sealed(std::span<const RoleTensor> values) const {
  const ops::Context context = context_at(values.front().place);
  std::vector<Share> shares;
  for (const RoleTensor& x : values) shares.push_back(ops::settle(context, x.value).share);
  const std::optional<Share>& passed = values.front().passed;
  if (!passed) return shares;
  std::vector<protocols::Product> products;
  products.reserve(shares.size());
  for (const Share& share : shares)
    products.push_back({ring::Bilinear::elementwise(), share, *passed});
  shares = context.protocol.multiply(products);
  shares.insert(shares.begin(), *passed);
  return shares;
}

Share Runner::carry(const Share& x, Place from, Place to) {
  if (from == on_shares) {
    const protocols::Output output{x, {plan::first_holder(to)}};
    return Share(shared_.reveal({&output, 1})[0]);
  }
  const RoleId source = plan::first_holder(from);
  const RingTensor nothing = RingTensor::blank(roster_.ring(), x.shape());
  if (to == on_shares) {
    const protocols::Input input{source, self_ == source ? x.part() : nothing};
    return shared_.input({&input, 1})[0];
  }
  const RoleId target = plan::first_holder(to);
  if (self_ == source) links_.send(target, x.part());
  return Share(self_ == target ? links_.receive(source, roster_.ring(), x.shape()) : nothing);
}

}  // namespace tercet::worker
