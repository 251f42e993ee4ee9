#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "protocols/protocol.h"
#include "protocols/spdz2k/keys.h"
#include "tercet/error.h"

// Runs `spdz2k` with every message passing through a relay, which stands for a cheating sender.

namespace tercet::testing {

struct Relayed {
  int from, to;
  /// Among the messages between these two.
  std::size_t number;
  std::vector<std::uint8_t> bytes;
  bool is_dropped = false;
};

struct RelayedRun {
  /// As they were sent.
  std::vector<Relayed> sent;
  /// By role: what the program gave, or why it stopped.
  std::vector<ring::RingTensor> outputs;
  std::vector<std::optional<Error>> errors;

  std::vector<Relayed> between(int from, int to) const;
};

/// May change a message when its receiver asks for it, and so knows all that was sent until then.
using Tampering = std::function<void(Relayed& message, const RelayedRun& so_far)>;

struct RelaySettings {
  int holders = 2;
  int ring_bits = 32;
  protocols::spdz2k::KeyBits key_bits = {};
  /// With it, the links' keys are the same in every run.
  const crypto::Key* secret = nullptr;
};

using RoleProgram = std::function<ring::RingTensor(protocols::Protocol&, int role)>;

/// A role that stops tells nobody, so each has to find a cheat by itself.
RelayedRun run_relayed(const RelaySettings& settings, const RoleProgram& program,
                       const Tampering& tampering = {});

}  // namespace tercet::testing
