#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "client/client.h"
#include "crypto/sha256.h"
#include "ring/arithmetic.h"
#include "ring/encoding.h"
#include "ring/packing.h"
#include "tercet/federated.h"
#include "worker/round.h"

namespace tercet {
namespace {

using client::Client;
using ring::RingTensor;
using worker::Port;
using worker::RoundState;

ring::Ring ring_of_rounds(const Client& client) { return client.roster().without_guard().ring(); }

std::vector<Port> ports_of(const NamedArrays& arrays) {
  std::vector<Port> ports;
  ports.reserve(arrays.size());
  for (const auto& [name, values] : arrays)
    ports.push_back({name, values.dtype(), to_dims(values.shape())});
  return ports;
}

worker::RoundTerms terms_of(std::vector<Port> model, const RoundOptions& options) {
  require(options.largest_change > 0 && std::isfinite(options.largest_change),
          "a round's largest change must be a positive number");
  const auto parts_of = [](double term) {
    require(term >= 0 && term <= 1e6,
            "a round's largest norm and noise multiplier must be from 0 to 1e6");
    return static_cast<std::int64_t>(std::ceil(term * worker::parts_of_a_term * (1 - 1e-15)));
  };
  worker::RoundTerms terms{std::move(model),
                           options.clients,
                           options.minimum,
                           0,
                           options.most_samples,
                           parts_of(options.largest_norm),
                           parts_of(options.noise_multiplier)};
  const bool has_noise = terms.noise_multiplier > 0;
  if (has_noise) terms.most_samples = 1;
  const double largest = has_noise ? worker::largest_noisy_change(terms) : options.largest_change;
  terms.change_bits = static_cast<std::int64_t>(std::ceil(std::log2(std::max(largest, 1.0))));
  return terms;
}

/// In whole units that are rounded toward zero, so that encoding adds nothing to the norm.
NamedArrays clipped(NamedArrays change, double largest_norm, int scale) {
  double squares = 0;
  for (const auto& [name, values] : change) {
    for (const double x : values.astype(DType::float64).to_vector<double>()) squares += x * x;
  }
  require(std::isfinite(squares), "report: the change has NaN or an infinity");
  const double factor = std::min(largest_norm * (1 - 1e-7) / std::sqrt(squares), 1.0);
  for (auto& [name, values] : change) {
    std::vector<double> numbers = values.astype(DType::float64).to_vector<double>();
    for (double& x : numbers) x = std::ldexp(std::trunc(std::ldexp(x * factor, scale)), -scale);
    values = Array(values.shape(), numbers);
  }
  return change;
}

/// Checked, since its sizes are used before any value comes.
RoundState state_in(const Client& client, const std::vector<worker::Reply>& replies) {
  if (!replies[0].round) fail(Failure::peer, "a worker named no round; check that it runs Tercet");
  worker::require_terms(replies[0].round->terms, ring_of_rounds(client));
  return *replies[0].round;
}

Round round_of(const RoundState& state) {
  const worker::RoundTerms& terms = state.terms;
  Round round{};
  round.number = state.number;
  round.id = state.id;
  round.coordinator = state.coordinator;
  round.options = {terms.clients,
                   terms.minimum,
                   std::ldexp(1, static_cast<int>(terms.change_bits)),
                   terms.most_samples,
                   worker::real_term(terms.largest_norm),
                   worker::real_term(terms.noise_multiplier)};
  round.most_samples = worker::most_samples(terms);
  round.is_open = state.is_open;
  for (const committee::Principal& client : state.reported) round.reported.push_back(client.name);
  return round;
}

RingTensor ask_for(Client& client, const worker::Request& request, const Shape& shape) {
  return client.joined(client.ask(request, {}, {{"", DType::int64, to_dims(shape)}}), 0, 1,
                       ring_of_rounds(client), shape);
}

RingTensor as_elements(const NamedArrays& model, const ring::Ring& ring, const Shape& shape) {
  const Buffer bytes(packed_size(ring, shape[0]));
  std::byte* next = bytes.data();
  for (const auto& [name, values] : model) next = std::ranges::copy(values.bytes(), next).out;
  std::fill(next, bytes.data() + bytes.size(), std::byte{0});
  return unpack(bytes, ring, shape);
}

NamedArrays as_model(const RingTensor& elements, const std::vector<Port>& ports) {
  const Buffer bytes = pack(elements);
  const std::byte* next = bytes.data();
  NamedArrays model;
  for (const Port& port : ports) {
    const Shape shape = at_batch(port.dims, 1);
    const std::byte* end = next + element_count(shape) * element_size(port.dtype);
    model[port.name] = Array(port.dtype, shape, std::vector(next, end));
    next = end;
  }
  return model;
}

/// Only the parameters' values count, so that another name, type or counter makes no other model.
std::string model_tag_of(const NamedArrays& model, Client& client) {
  std::vector<std::string> digests;
  for (const auto& [name, values] : model) {
    if (!is_floating(values.dtype())) continue;
    std::vector<double> numbers = values.astype(DType::float64).to_vector<double>();
    for (double& number : numbers) number += 0.0;  // which turns -0 into 0
    digests.push_back(crypto::sha256_hex(std::as_bytes(std::span(numbers))));
  }
  std::ranges::sort(digests);
  return client.workers().keyed_digest(fmt::format("federated model {}", fmt::join(digests, " ")));
}

/// Also notes its tag for a report.
NamedArrays fetch_model(Client& client, const std::string& name, const std::string& id,
                        const worker::RoundTerms& terms) {
  const Shape shape = worker::model_shape(terms, ring_of_rounds(client));
  NamedArrays model = as_model(ask_for(client, worker::FetchRound{name, id}, shape), terms.model);
  client.model_tags()[name] = {id, model_tag_of(model, client)};
  return model;
}

/// Refuses what would spoil the sum. The message gives a position, never a value.
Array flat_change(const std::string& name, const Array& values, double largest) {
  const std::vector<double> numbers = values.astype(DType::float64).to_vector<double>();
  const auto odd =
      std::ranges::find_if(numbers, [&](double x) { return !(std::fabs(x) <= largest); });
  if (odd != numbers.end()) {
    refuse(
        "the change of \"{}\" at {} is NaN, or larger than the round's limit of {}; clip it, or "
        "ask for a larger `largest_change`",
        name, position_in(values.shape(), odd - numbers.begin()), largest);
  }
  return values.reshape({values.size()});
}

}  // namespace

Federation::Federation(Session session, std::string name)
    : session_(std::move(session)), name_(std::move(name)) {}

Round Federation::open(const NamedArrays& model, const RoundOptions& options) {
  Client& client = *session_.state_->client;
  const auto lock = client.lock();
  const ring::Ring ring = ring_of_rounds(client);
  client.keep_roster();  // a round's numbers depend on its ring
  const worker::OpenRound request{name_, terms_of(ports_of(model), options)};
  worker::require_terms(request.terms, ring);
  const RingTensor elements = as_elements(model, ring, worker::model_shape(request.terms, ring));
  return round_of(
      state_in(client, client.ask(request, client.deal({&elements, 1}, plan::on_shares))));
}

NamedArrays Federation::close() {
  Client& client = *session_.state_->client;
  const auto lock = client.lock();
  const RoundState state = state_in(client, client.ask(worker::FetchRound{name_}));
  const RingTensor average = ask_for(client, worker::CloseRound{name_, state.id},
                                     {worker::report_shape(state.terms)[0] - 1});
  const int scale = worker::change_scale(state.terms, ring_of_rounds(client));
  NamedArrays change;
  std::int64_t start = 0;
  for (const Port& port : worker::parameters_of(state.terms.model)) {
    const Shape shape = at_batch(port.dims, 1);
    const RingTensor part = average.rows(start, element_count(shape));
    change[port.name] = decode(part.reshape(shape), scale, DType::float64, "the average");
    start += part.size();
  }
  return change;
}

Round Federation::status() {
  Client& client = *session_.state_->client;
  const auto lock = client.lock();
  return round_of(state_in(client, client.ask(worker::FetchRound{name_})));
}

Round Federation::fetch() {
  Client& client = *session_.state_->client;
  const auto lock = client.lock();
  const RoundState state = state_in(client, client.ask(worker::FetchRound{name_}));
  Round round = round_of(state);
  round.model = fetch_model(client, name_, state.id, state.terms);
  return round;
}

void Federation::report(const Round& round, const NamedArrays& change, std::int64_t samples) {
  Client& client = *session_.state_->client;
  const auto lock = client.lock();
  const ring::Ring ring = ring_of_rounds(client);
  // The limits are the workers' own, whatever has become of `round` since it was fetched.
  const worker::RoundTerms terms = state_in(client, client.ask(worker::FetchRound{name_})).terms;
  const int scale = worker::change_scale(terms, ring);
  const bool has_noise = terms.noise_multiplier > 0;
  if (has_noise) samples = std::min<std::int64_t>(samples, 1);
  require(samples >= 1 && samples <= worker::most_samples(terms),
          "report: the samples must be from 1 to {} in this round", worker::most_samples(terms));
  const RingTensor weight = scalar(ring, samples).reshape({1});
  const double largest = std::ldexp(1, static_cast<int>(terms.change_bits));
  std::vector<RingTensor> parts;
  parts.reserve(change.size() + 1);
  for (const auto& [name, values] :
       has_noise ? clipped(change, worker::real_term(terms.largest_norm), scale) : change) {
    parts.push_back(weight * encode(flat_change(name, values, largest), ring, scale,
                                    ring::whole_ring, "the change"));
  }
  parts.push_back(weight);
  const RingTensor elements = concatenate(parts, 0);
  require(!round.id.empty(), "report: the round has no id; give what `fetch` gave");
  if (client.model_tags()[name_].first != round.id) fetch_model(client, name_, round.id, terms);
  client.ask(worker::Report{name_, round.id, ports_of(change), client.model_tags()[name_].second},
             client.deal({&elements, 1}, plan::on_shares));
}

}  // namespace tercet
