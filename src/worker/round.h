#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "ops/value.h"
#include "worker/request.h"

// How a federated round lays its numbers out, and how it divides them.
//
// A report is one vector: each parameter's change in fixed point, times the client's samples, and
// then the samples. The model is its arrays' bytes, as the bits of ring elements.

namespace tercet::worker {

/// All clients' samples together may be 2 to this power.
constexpr int sample_bits = 30;

/// The norm and the noise multiplier count such parts of 1.
constexpr double parts_of_a_term = 1e9;
inline double real_term(std::int64_t parts) { return static_cast<double>(parts) / parts_of_a_term; }
/// Of a round with noise: a bound on its average, noise included.
double largest_noisy_change(const RoundTerms& terms);

/// Refuses terms that no round can have in `ring`.
void require_terms(const RoundTerms& terms, const ring::Ring& ring);

/// The floating arrays among `model`.
std::vector<Port> parameters_of(const std::vector<Port>& model);

Shape report_shape(const RoundTerms& terms);
Shape model_shape(const RoundTerms& terms, const ring::Ring& ring);
/// The fractional bits of a change.
int change_scale(const RoundTerms& terms, const ring::Ring& ring);
std::int64_t most_samples(const RoundTerms& terms);

/// A share of 1 if the samples and every change are within the round's limits, and of 0 otherwise.
protocols::Share is_valid_report(const ops::Context& context, const RoundTerms& terms,
                                 const protocols::Share& report);

/// From the sum of reports: the weighted mean of the changes, within three units, and with the
/// round's noise. Nothing is opened but masked values.
protocols::Share average_of(const ops::Context& context, const RoundTerms& terms,
                            const protocols::Share& sum);

}  // namespace tercet::worker
