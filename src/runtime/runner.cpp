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

RoleTensor tensor_of(ops::Secret secret, DType dtype, Place place = on_shares) {
  if (!secret.remembered) secret.remembered = std::make_shared<ops::Remembered>();
  return {{dtype, to_dims(secret.share.shape())}, place, secret};
}

/// A copy that shares nothing that is paid later. If it `is_blank`, it has no data either.
RoleTensor copy_of(RoleTensor x, const ops::Context& context, bool is_blank) {
  if (x.value.is_public()) return x;
  ops::Secret secret = x.value.secret(context);
  if (is_blank) {
    secret = secret.with(Share::blank(context.protocol.ring(), secret.share.shape()));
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
    if (context.guard == nullptr) continue;
    if (ops::width_of(context, values.back()) > context.widest()) {
      const int sure = context.input_size_bits() + 1;
      ops::fitted(context, values.back(),
                  std::min(sure + context.protocol.test_slack(), context.widest()));
    }
    if (!input.verdict) continue;
    const Share& bit = input.verdict->bits;
    if (std::ranges::any_of(checked, [&](const Share& other) { return bit.is_copy_of(other); }))
      continue;
    checked.push_back(bit);
    context.guard->require_bits(context, bit);
  }
  return values;
}

std::vector<RoleTensor> run_program(const Roster& roster, protocols::Protocol& protocol,
                                    const plan::Program& program, std::vector<RoleTensor> inputs,
                                    const Run& run) {
  ops::Guard guard;
  const bool has_verdict =
      std::ranges::any_of(inputs, [](const RoleTensor& x) { return x.verdict.has_value(); });
  ops::Context context =
      context_of(roster, protocol, is_modular(roster, program) && !has_verdict ? nullptr : &guard);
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
  ops::settle(context, values);
  std::optional<Verdict> verdict;
  if (const auto bits =
          guard.verdicts(context, audiences ? audiences->groups() : std::vector{ops::everyone}))
    verdict = audiences ? Verdict{*bits, audiences->group_of_holder()} : Verdict{bits->reshape({})};

  std::vector<RoleTensor> results;
  for (const ops::Value& value : values) {
    const DType dtype = program.instructions[program.results[results.size()]].type.dtype;
    results.push_back(tensor_of(value.secret(context), dtype, run.place));
    results.back().verdict = verdict;
  }
  if (evaluation.on_step) evaluation.on_step(plan::outputs_step);
  return results;
}

}  // namespace

Runner::Runner(const Roster& roster, protocols::Protocol& protocol, net::Mesh& mesh)
    : roster_(roster),
      shared_(protocol.in(roster.ring())),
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
  std::vector<protocols::Input> bounded(inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < bounded.size(); ++i)
    bounded[i].bounds = ops::bounds_of_input(encoder_.context(), dtypes[i]);
  std::vector<RoleTensor> tensors;
  for (const Share& share : shared_.input(bounded))
    tensors.push_back(as_input(share, dtypes[tensors.size()]));
  return tensors;
}

RoleTensor Runner::input_rows(std::span<const protocols::Input> parts, DType dtype) {
  std::vector<Share> shares;
  for (const RoleTensor& part : input(parts, std::vector(parts.size(), dtype)))
    shares.push_back(share_of(part));
  return as_input(concatenate(shares, 0), dtype);
}

RoleTensor Runner::input_at(Place place, const RingTensor& clear, DType dtype) const {
  const protocols::Input input{links_.self(), clear};
  const Share share = protocol_at(place).input({&input, 1})[0];
  RoleTensor x = tensor_of(ops::from_input(encoder_.context(), share, dtype), dtype, place);
  x.is_input = true;
  return x;
}

RoleTensor Runner::as_input(const Share& share, DType dtype) const {
  return tensor_of(ops::from_input(encoder_.context(), share, dtype), dtype);
}

RoleTensor Runner::as_untested(const Share& share, DType dtype) const {
  ops::Secret secret = ops::from_input(encoder_.context(), share, dtype);
  secret.width = shared_.width();
  return tensor_of(secret, dtype);
}

RoleTensor Runner::as_result(const Share& share, DType dtype) const {
  return tensor_of(ops::from_result(encoder_.context(), share, dtype), dtype);
}

Share Runner::zeros(const Shape& shape) const {
  return shared_.constant(RingTensor::zeros(roster_.ring(), shape));
}

RoleTensor Runner::random_integer(int bits) {
  provider::Source own(crypto::Key::random());
  std::vector<protocols::Input> terms;
  for (RoleId holder; roster_.is_holder(holder); ++holder.index) {
    terms.push_back({holder,
                     holder == links_.self()
                         ? convert(own.draw(ring::Ring::bits(bits), {}), roster_.ring())
                         : RingTensor::blank(roster_.ring(), {}),
                     protocols::Bounds{bits}});
  }
  Share sum = zeros({});
  for (const Share& term : shared_.input(terms)) sum = sum + term;
  return as_input(sum - (shared_.truncate(sum, bits, Rounding::exact) << bits), DType::int64);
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

std::optional<Verdict> Runner::joint_verdict(std::span<const RoleTensor> tensors) {
  const ops::Context context = unguarded();
  ops::Guard guard;
  for (const RoleTensor& tensor : tensors) {
    if (tensor.verdict) guard.require_bits(context, tensor.verdict->bits);
  }
  const std::optional<Share> bit = guard.verdicts(context, {&ops::everyone, 1});
  return bit ? std::optional(Verdict{bit->reshape({})}) : std::nullopt;
}

RoleTensor Runner::move(const RoleTensor& x, Place place) {
  if (place == x.place) return x;
  if ((place & x.place) != 0) return narrowed(x, place);
  const ops::Secret settled = ops::settle(context_at(x.place), x.value);
  const Share value = place == on_shares ? settled.share : with_verdict({&x, 1}).back();
  RoleTensor moved = tensor_of(settled.with(carry(value, x.place, place, bounds_of(x, settled))),
                               x.type.dtype, place);
  if (x.verdict) moved.verdict = {carry(x.verdict->bits, x.place, place, protocols::Bounds{1})};
  return moved;
}

std::optional<std::vector<RingTensor>> Runner::open(std::span<const protocols::Output> outputs,
                                                    const std::optional<Verdict>& verdict) {
  if (!verdict) return shared_.reveal(outputs);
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

  const std::vector<RingTensor> opened = shared_.reveal(sent);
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
  std::vector<Share> shares = with_verdict(values);
  if (roster_.settings().guard && !values.front().verdict)
    shares.insert(shares.begin(), ops::whole(context_at(place), 1));
  std::vector<Buffer> parts;
  if (place == on_shares && !client_holder) {
    for (const Share& share : shares) parts.push_back(shared_.for_client(share));
    if (links_.self().index >= roster_.client_parts()) parts.clear();
    return parts;
  }
  const RoleId sender = place == on_shares ? client_holder.value() : plan::first_holder(place);
  std::vector<protocols::Output> outputs;
  outputs.reserve(shares.size());
  for (const Share& share : shares) outputs.push_back({share, {sender}});
  for (const RingTensor& value : protocol_at(place).reveal(outputs)) {
    if (links_.self() == sender) parts.push_back(pack(value));
  }
  return parts;
}

std::vector<RingTensor> Runner::save(const Share& x) { return shared_.save(shared_.refresh(x)); }

Share Runner::load(const std::vector<RingTensor>& saved) {
  protocols::Protocol& source = shared_.in(saved.at(0).ring());
  return &source == &shared_ ? shared_.load(saved) : source.resize(source.load(saved), shared_, 0);
}

RoleTensor Runner::load(const std::vector<RingTensor>& saved, DType dtype,
                        const std::vector<RingTensor>& verdict) {
  protocols::Protocol& source = shared_.in(saved.at(0).ring());
  ops::Secret secret = ops::from_result(encoder_.context(), load(saved), dtype);
  secret.width = std::min(secret.width, source.width() - 1);
  RoleTensor x = tensor_of(secret, dtype);
  if (!roster_.settings().guard) return x;
  if (!verdict.empty()) x.verdict = {load(verdict)};
  if (source.width() <= shared_.width()) return x;
  protocols::Tag tag = source.test_width(source.load(saved), secret.width);
  if (x.verdict) tag = shared_.merge(tag, shared_.test_bits(x.verdict->bits));
  x.verdict = {shared_.verdicts({&tag, 1}).reshape({})};
  return x;
}

RoleTensor Runner::widened(const RoleTensor& x, const Roster& narrower) {
  const ops::Context context = context_at(x.place);
  const ops::Secret source = x.value.secret(context);
  const int home = ops::home_scale(context, x.type.dtype), shift = home - source.home;
  if (const std::optional<RoleId> owner = source.share.owner()) {  // which goes on knowing it
    const protocols::Input input{*owner, convert_signed(source.share.owners_value(), roster_.ring())
                                             << shift};
    return tensor_of({context.protocol.input({&input, 1})[0], home, home, source.width + shift},
                     x.type.dtype, x.place);
  }
  const Share share =
      context.protocol.in(narrower.ring()).resize(source.share, context.protocol, 0);
  return tensor_of({share << shift, home, home, source.width + shift}, x.type.dtype, x.place);
}

protocols::Protocol& Runner::protocol_at(Place place) const {
  if (place == on_shares) return shared_;
  return plan::is_at(place, links_.self()) ? *single_holder_ : encoder_.context().protocol;
}

/// For steps that check nothing.
ops::Context Runner::context_at(Place place) const {
  return context_of(roster_, protocol_at(place), nullptr);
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

/// What the others hold a holder to, when it shares its `x`.
std::optional<protocols::Bounds> Runner::bounds_of(const RoleTensor& x,
                                                   const ops::Secret& settled) const {
  if (x.is_input || x.type.dtype == DType::boolean)
    return ops::bounds_of_input(encoder_.context(), x.type.dtype);
  if (!roster_.settings().guard) return std::nullopt;
  return {{settled.width, true}};
}

Share Runner::carry(const Share& x, Place from, Place to, std::optional<protocols::Bounds> bounds) {
  const RoleId self = links_.self(), source = plan::first_holder(from == on_shares ? to : from);
  const protocols::Output output{x, {source}};
  protocols::Input input{source, RingTensor::blank(roster_.ring(), x.shape()), bounds};
  if (from == on_shares || self == source) input.value = protocol_at(from).reveal({&output, 1})[0];
  if (from != on_shares && to != on_shares) {
    input.owner = plan::first_holder(to);
    if (self == source) links_.send(input.owner, input.value);
    if (self == input.owner) input.value = links_.receive(source, roster_.ring(), x.shape());
  }
  return protocol_at(to).input({&input, 1})[0];
}

}  // namespace tercet::runtime
