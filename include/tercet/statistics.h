#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tercet {

/// What one phase of a run cost, as the channels counted it.
struct PhaseCost {
  /// Wall time.
  double seconds = 0;
  /// Steps in the longest chain of dependent messages.
  std::int64_t rounds = 0;
  /// By the name of the role that sent them, framing included.
  std::map<std::string, std::int64_t> bytes_sent = {};
};

/// A `Session` reports on all roles and on its client, a `Party` on its own.
struct Statistics {
  /// Sharing the inputs.
  PhaseCost input = {};
  /// From shared inputs to shared outputs, with all of the provider's dealing.
  PhaseCost compute = {};
  /// Revealing the outputs.
  PhaseCost output = {};
  /// How often a computation left its range, and ran again in a wider one.
  std::int64_t reruns = 0;
};

}  // namespace tercet
