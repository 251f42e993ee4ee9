#include "worker/round.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ops/division.h"
#include "ops/noise.h"
#include "ops/pieces.h"
#include "worker/client_shares.h"

namespace tercet::worker {
namespace {

using protocols::Share;

constexpr int narrowest_ring = 64;
constexpr int most_change_bits = 20;
constexpr int finest_scale = 40;
constexpr std::size_t most_clients = 1 << 16;

std::int64_t count_of(const Port& port) { return element_count(at_batch(port.dims, 1)); }

std::int64_t room_for_samples(const RoundTerms& terms) {
  return (std::int64_t{1} << sample_bits) / std::ssize(terms.clients);
}

}  // namespace

// Half of the sum of 32 holders' draws passes 64 deviations with a chance below 2^-300.
double largest_noisy_change(const RoundTerms& terms) {
  return real_term(terms.largest_norm) * (1 + 64 * real_term(terms.noise_multiplier));
}

void require_terms(const RoundTerms& terms, const ring::Ring& ring) {
  require(ring.kind() == ring::Ring::Kind::power_of_two && ring.width() >= narrowest_ring,
          "a round needs a ring of {} bits or more, not {}", narrowest_ring, ring.name());
  require(terms.change_bits >= 0 && terms.change_bits <= most_change_bits,
          "a round's largest change must be from 1 to {}", 1 << most_change_bits);
  require(std::set(terms.clients.begin(), terms.clients.end()).size() == terms.clients.size() &&
              terms.clients.size() <= most_clients,
          "a round enrols each client once, and at most {}", most_clients);
  require(terms.minimum >= 2 && terms.minimum <= std::ssize(terms.clients),
          "a round's minimum must be from 2 to the {} client(s) that it enrols, not {}",
          terms.clients.size(), terms.minimum);
  require(terms.most_samples >= 0 && terms.most_samples <= room_for_samples(terms),
          "with {} clients, a round's most samples must be from 1 to {}", terms.clients.size(),
          room_for_samples(terms));
  const bool has_noise = terms.largest_norm != 0 || terms.noise_multiplier != 0;
  require(!has_noise ||
              (terms.largest_norm > 0 && terms.noise_multiplier > 0 && terms.most_samples == 1 &&
               largest_noisy_change(terms) <= std::ldexp(1, static_cast<int>(terms.change_bits))),
          "noise needs both a `largest_norm` and a `noise_multiplier`, of at least 1e-9");
  std::set<std::string> names;
  std::int64_t total = 0;
  for (const Port& port : terms.model) {
    require(!has_open_size(port.dims) && names.insert(port.name).second,
            "each array of a model needs a fixed shape, and a name of its own");
    total += count_of(port);
    require(total <= most_elements, "the model is too large");
  }
  require(report_shape(terms)[0] > 1, "the model has no floating parameter to average");
}

std::vector<Port> parameters_of(const std::vector<Port>& model) {
  std::vector<Port> parameters = model;
  std::erase_if(parameters, [](const Port& port) { return !is_floating(port.dtype); });
  return parameters;
}

Shape report_shape(const RoundTerms& terms) {
  std::int64_t count = 1;
  for (const Port& port : parameters_of(terms.model)) count += count_of(port);
  return {count};
}

Shape model_shape(const RoundTerms& terms, const ring::Ring& ring) {
  std::int64_t bytes = 0;
  for (const Port& port : terms.model)
    bytes += count_of(port) * static_cast<std::int64_t>(element_size(port.dtype));
  return {divide_up(8 * bytes, ring.width())};
}

// A change times 2^sample_bits must leave truncation its two bits, and one for rounding.
int change_scale(const RoundTerms& terms, const ring::Ring& ring) {
  const auto bits = static_cast<int>(terms.change_bits);
  return std::min(ring.width() - 3 - sample_bits - bits,
                  finest_scale - (terms.noise_multiplier > 0 ? bits : 0));
}

std::int64_t most_samples(const RoundTerms& terms) {
  return terms.most_samples > 0 ? terms.most_samples : room_for_samples(terms);
}

Share is_valid_report(const ops::Context& context, const RoundTerms& terms, const Share& report) {
  const std::int64_t size = report.size() - 1;
  const Share samples = report.rows(size, 1);
  const Share largest = samples << (change_scale(terms, context.protocol.ring()) +
                                    static_cast<int>(terms.change_bits));
  const Share passed =
      concatenate(std::vector{is_between(context, report.rows(0, size), -largest, largest),
                              is_between(context, samples, ops::whole(context, 1),
                                         ops::whole(context, most_samples(terms)))},
                  0);
  const Share count = sum_middle(passed.reshape({1, passed.size(), 1})).reshape({});
  return ops::reached(context, count - ops::whole(context, passed.size()), context.ring_bits());
}

// Only the count is inverted, so each parameter costs two products and two truncations. With
// b = sample_bits, the first factor floor(2^b / count) leaves a divisor from 2^(b-1) to 2^b,
// however large the count was, and the second is that divisor's inverse to b bits.
Share average_of(const ops::Context& context, const RoundTerms& terms, const Share& sum) {
  const auto inverse = [&](int exponent, const Share& divisor) {
    const ops::Secret power{ops::unit(context, exponent).reshape({1}), 0, 0, exponent + 2};
    return ops::trunc_divide(context, power, ops::Secret{divisor, 0, 0, sample_bits + 2})
        .secret(context)
        .share;
  };
  const auto scaled = [&](const Share& x, const Share& factor) {
    return context.protocol.truncate(ops::times(context, x, factor), sample_bits, context.rounding);
  };
  const std::int64_t size = sum.size() - 1;
  const Share count = sum.rows(size, 1);
  const Share rough = inverse(sample_bits, count);
  const Share fine = inverse(2 * sample_bits, ops::times(context, count, rough));
  Share changes = sum.rows(0, size);
  if (terms.noise_multiplier > 0) {
    const double deviation =
        std::ldexp(real_term(terms.largest_norm) * real_term(terms.noise_multiplier),
                   change_scale(terms, context.protocol.ring()));
    changes =
        changes + ops::noise(context, {size}, ops::Noise::gaussian, std::ceil(deviation)).share;
  }
  return scaled(scaled(changes, rough), fine);
}

}  // namespace tercet::worker
