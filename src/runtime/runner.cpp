#include "runtime/runner.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/pieces.h"
#include "protocols/clear/single_holder.h"
#include "ring/arithmetic.h"
#include "ring/packing.h"

namespace tercet::runtime {
namespace {

using plan::on_shares;
using plan::Place;
using protocols::Share;
using ring::RingTensor;

/// A copy that shares nothing that is paid later. If it `is_blank`, it has no data either.
RoleTensor copy_of(RoleTensor x, const ops::Context& context, bool is_blank) {
  if (x.value.is_public()) return x;
  ops::Secret secret = x.value.secret(context);
  if (is_blank) {
    secret.share = Share::blank(context.protocol.ring(), secret.share.shape());
    if (x.verdict) x.verdict->bits = Share::blank(context.protocol.ring(), {});
  }
  x.value = secret;
  return x;
}

/// The inputs' values. Under the guard it checks each of their verdicts once.
std::vector<ops::Value> guarded(const ops::Context& context,
                                const std::vector<RoleTensor>& inputs) {
  std::vector<ops::Value> values;
  std::vector<Share> checked;
  for (const RoleTensor& input : inputs) {
    // What the guard proves of a value must not outlive a run that fails.
    values.push_back(context.guard != nullptr ? input.value.detached() : input.value);
    if (context.guard == nullptr || !input.verdict) continue;
    const Share& bit = input.verdict->bits;
    if (std::ranges::any_of(checked, [&](const Share& other) { return bit.is_copy_of(other); }))
      continue;
    checked.push_back(bit);
    context.guard->require_non_negative(context, bit - ops::whole(context, 1));
  }
  return values;
}

std::vector<RoleTensor> run_program(const Roster& roster, protocols::Protocol& protocol,
                                    const plan::Program& program, std::vector<RoleTensor> inputs,
                                    const Run& run) {
  ops::Guard guard;
  ops::Context context = context_of(roster, protocol, guard);
  context.is_modular = run.is_modular.value_or(context.is_modular);
  plan::Evaluation evaluation = run.evaluation;
  std::optional<Audiences> audiences;
  if (context.guard != nullptr &&
      std::ranges::any_of(run.recipients, std::not_fn(&Recipients::empty))) {
    audiences.emplace(program, run.recipients, roster.settings().holders);
    evaluation.audiences = audiences->of_instructions();
  }

  std::vector<ops::Value> values = guarded(context, std::exchange(inputs, {}));
  values = plan::evaluate(context, program, std::move(values), evaluation);
  const std::size_t settled = run.settled.value_or(values.size());
  ops::settle(context, std::span(values).first(settled));
  std::optional<Verdict> verdict;
  if (audiences) {
    verdict = {guard.verdicts(context, audiences->representatives()), audiences->group_of_holder()};
  } else if (context.guard != nullptr) {
    verdict = {guard.verdict(context)};
  }

  std::vector<RoleTensor> results;
  for (const ops::Value& value : values) {
    const DType dtype = program.instructions[program.results[results.size()]].type.dtype;
    results.push_back({{dtype, to_dims(value.shape())},
                       run.place,
                       value.is_public() ? ops::Value(value.secret(context)) : value,
                       verdict});
  }
  if (evaluation.on_step && settled > 0) evaluation.on_step(plan::outputs_step);
  return results;
}

RoleTensor tensor_of(const ops::Secret& secret, DType dtype, Place place = on_shares) {
  return {{dtype, to_dims(secret.share.shape())}, place, secret};
}

}  // namespace

Runner::Runner(const Roster& roster, protocols::Protocol& protocol, net::Mesh& mesh)
    : roster_(roster),
      shared_(protocol),
      links_(mesh),
      single_holder_(protocols::start_single_holder(roster.ring())),
      encoder_(roster) {}

void Runner::check(const Roster& roster, const plan::Program& program,
                   const std::vector<RoleTensor>& inputs, const Run& run) {
  const Encoder encoder(roster);
  std::vector<RoleTensor> blanks;
  blanks.reserve(inputs.size());
  for (const RoleTensor& input : inputs) blanks.push_back(copy_of(input, encoder.context(), true));
  Run quiet = run;
  quiet.evaluation = {.batch = run.evaluation.batch};
  run_program(roster, encoder.context().protocol, program, std::move(blanks), quiet);
}

RoleTensor Runner::blank(const Roster& roster, const plan::Type& type) {
  const Share share = Share::blank(roster.ring(), at_batch(type.dims, 1));
  return tensor_of(ops::from_input(Encoder(roster).context(), share, type.dtype), type.dtype);
}

std::vector<RoleTensor> Runner::input(std::span<const protocols::Input> inputs,
                                      std::span<const DType> dtypes) {
  std::vector<RoleTensor> tensors;
  for (const Share& share : shared_.input(inputs))
    tensors.push_back(as_input(share, dtypes[tensors.size()]));
  return tensors;
}

RoleTensor Runner::input_rows(std::span<const protocols::Input> parts, DType dtype) {
  return as_input(concatenate(shared_.input(parts), 0), dtype);
}

RoleTensor Runner::input_at(Place place, const RingTensor& clear, DType dtype) const {
  const protocols::Input input{links_.self(), clear};
  const Share share = protocol_at(place).input({&input, 1})[0];
  return tensor_of(ops::from_input(encoder_.context(), share, dtype), dtype, place);
}

RoleTensor Runner::as_input(const Share& share, DType dtype) const {
  return tensor_of(ops::from_input(encoder_.context(), share, dtype), dtype);
}

RoleTensor Runner::as_result(const Share& share, DType dtype) const {
  return tensor_of(ops::from_result(encoder_.context(), share, dtype), dtype);
}

Share Runner::zeros(const Shape& shape) const {
  return shared_.constant(RingTensor::zeros(roster_.ring(), shape));
}

Share Runner::share_of(const RoleTensor& x) const {
  return ops::settle(context_at(on_shares), x.value).share;
}

std::vector<RoleTensor> Runner::evaluate(const plan::Program& program,
                                         std::vector<RoleTensor> inputs, const Run& run) {
  for (RoleTensor& input : inputs) {
    if (input.place != run.place) input = narrowed(input, run.place);
  }
  return run_program(roster_, protocol_at(run.place), program, std::move(inputs), run);
}

RoleTensor Runner::move(const RoleTensor& x, Place place) {
  if (place == x.place) return x;
  if ((place & x.place) != 0) return narrowed(x, place);
  const ops::Secret settled = ops::settle(context_at(x.place), x.value);
  const Share value = place == on_shares ? settled.share : with_verdict({&x, 1}).back();
  RoleTensor moved{x.type, place, settled.with(carry(value, x.place, place))};
  if (x.verdict) moved.verdict = {carry(x.verdict->bits, x.place, place)};
  return moved;
}

std::optional<std::vector<RingTensor>> Runner::open(std::span<const protocols::Output> outputs,
                                                    const std::optional<Verdict>& verdict) {
  if (!verdict) return reveal(on_shares, outputs);
  const Share& verdicts = verdict->bits;
  std::vector<protocols::Output> sent;  // the bits, and then the products
  sent.reserve(verdicts.size() + outputs.size());
  for (std::int64_t i = 0; i < verdicts.size(); ++i)
    sent.push_back({verdicts.reshape({verdicts.size()}).rows(i, 1).reshape({}), {}});

  std::vector<RingTensor> values;
  std::vector<protocols::Product> products;
  std::vector<std::size_t> output_of;  // each product
  for (const protocols::Output& output : outputs) {
    std::map<std::int64_t, std::vector<RoleId>> by_verdict;
    for (const RoleId role : output.recipients)
      by_verdict[verdict->of_holder.empty() ? 0 : verdict->of_holder[role.index]].push_back(role);
    for (const auto& [group, recipients] : by_verdict) {
      products.push_back({ring::Bilinear::elementwise(), output.value, sent[group].value});
      output_of.push_back(values.size());
      sent.push_back({{}, recipients});
      std::vector<RoleId>& told = sent[group].recipients;
      for (const RoleId role : recipients) {
        if (std::ranges::count(told, role) == 0) told.push_back(role);
      }
    }
    values.push_back(RingTensor::blank(roster_.ring(), output.value.shape()));
  }
  if (products.empty()) return values;
  std::size_t place = verdicts.size();
  for (Share& product : shared_.multiply(products)) sent[place++].value = std::move(product);

  const std::vector<RingTensor> opened = reveal(on_shares, sent);
  bool passed = true;
  for (const RingTensor& bit : std::span(opened).first(verdicts.size())) {
    if (!bit.is_blank()) passed = !fits(bit, 1);  // one signed bit holds 0, but not 1
  }
  for (std::size_t i = 0; i < products.size(); ++i) {
    const RingTensor& product = opened[verdicts.size() + i];
    if (!product.is_blank()) values[output_of[i]] = product;
  }
  return passed ? std::optional(std::move(values)) : std::nullopt;
}

std::vector<Buffer> Runner::open_to_client(std::span<const RoleTensor> values,
                                           std::optional<RoleId> client_holder) {
  const Place place = values.front().place;
  const std::vector<Share> shares = with_verdict(values);
  std::vector<Buffer> parts;
  if (place == on_shares && !client_holder) {
    shared_.verify();
    for (const Share& share : shares) parts.push_back(shared_.for_client(share));
    if (!roster_.is_holder(links_.self())) parts.clear();
    return parts;
  }
  const RoleId sender = place == on_shares ? client_holder.value() : plan::first_holder(place);
  std::vector<protocols::Output> outputs;
  outputs.reserve(shares.size());
  for (const Share& share : shares) outputs.push_back({share, {sender}});
  for (const RingTensor& value : reveal(place, outputs)) {
    if (links_.self() == sender) parts.push_back(pack(value));
  }
  return parts;
}

std::vector<RingTensor> Runner::save(const Share& x) {
  const Share fresh = shared_.refresh(x);
  shared_.verify();
  return shared_.save(fresh);
}

protocols::Protocol& Runner::protocol_at(Place place) const {
  if (place == on_shares) return shared_;
  return plan::is_at(place, links_.self()) ? *single_holder_ : encoder_.context().protocol;
}

/// For steps that check nothing.
ops::Context Runner::context_at(Place place) const {
  return {protocol_at(place), roster_.settings().frac_bits, roster_.settings().rounding,
          encoder_.context().is_modular};
}

/// For some of the holders that have `x`.
RoleTensor Runner::narrowed(const RoleTensor& x, Place place) const {
  RoleTensor copy = copy_of(x, context_at(place), !plan::is_at(place, links_.self()));
  copy.place = place;
  return copy;
}

/// The settled values, or under the guard its bit and then each value times that bit.
std::vector<Share> Runner::with_verdict(std::span<const RoleTensor> values) const {
  const ops::Context context = context_at(values.front().place);
  std::vector<Share> shares;
  for (const RoleTensor& x : values) shares.push_back(ops::settle(context, x.value).share);
  const std::optional<Verdict>& verdict = values.front().verdict;
  if (!verdict) return shares;
  std::vector<protocols::Product> products;
  products.reserve(shares.size());
  for (const Share& share : shares)
    products.push_back({ring::Bilinear::elementwise(), share, verdict->bits});
  shares = context.protocol.multiply(products);
  shares.insert(shares.begin(), verdict->bits);
  return shares;
}

std::vector<RingTensor> Runner::reveal(Place place, std::span<const protocols::Output> outputs) {
  protocol_at(place).verify();
  return protocol_at(place).reveal(outputs);
}

Share Runner::carry(const Share& x, Place from, Place to) {
  const RoleId self = links_.self(), source = plan::first_holder(from == on_shares ? to : from);
  const protocols::Output output{x, {source}};
  protocols::Input input{source, RingTensor::blank(roster_.ring(), x.shape())};
  if (from == on_shares || self == source) input.value = reveal(from, {&output, 1})[0];
  if (from != on_shares && to != on_shares) {
    input.owner = plan::first_holder(to);
    if (self == source) links_.send(input.owner, input.value);
    if (self == input.owner) input.value = links_.receive(source, roster_.ring(), x.shape());
  }
  return protocol_at(to).input({&input, 1})[0];
}

void fail_by_guard(const Roster& roster) {
  fail(Failure::range,
       "the guard found a value out of the range that it allows in {}, or outside its function's "
       "domain, and no output was opened; `tercet check` finds the place on data that you may "
       "see, and a larger --ring gives more room",
       roster.ring().name());
}

}  // namespace tercet::runtime
