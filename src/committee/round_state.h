#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "committee/port.h"
#include "committee/principal.h"

namespace tercet::committee {

/// What a coordinator sets for a federated round.
struct RoundTerms {
  std::vector<Port> model;
  std::vector<std::string> clients;
  std::int64_t minimum = 0;
  /// No parameter changes by more than 2 to this power.
  std::int64_t change_bits = 0;
  /// Of one report. 0 stands for as many as the sum has room for.
  std::int64_t most_samples = 0;
  /// Both are in billionths, and 0 if the average has no noise.
  std::int64_t largest_norm = 0, noise_multiplier = 0;

  static auto fields(auto& x) {
    return std::tie(x.model, x.clients, x.minimum, x.change_bits, x.most_samples, x.largest_norm,
                    x.noise_multiplier);
  }
};

/// All that is public of a round.
struct RoundState {
  RoundTerms terms;
  std::int64_t number = 0;
  std::string id;
  std::string coordinator;
  std::vector<Principal> reported = {};
  bool is_open = true;

  static auto fields(auto& x) {
    return std::tie(x.terms, x.number, x.id, x.coordinator, x.reported, x.is_open);
  }
};

}  // namespace tercet::committee
