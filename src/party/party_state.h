#pragma once

#include <string>

#include "party/participant.h"
#include "tercet/party.h"

namespace tercet {

struct Party::State {
  explicit State(const PartyOptions& options)
      : role(options.role), participant(options, {.stays_linked = true}) {}

  /// Has `work` run, and keeps its costs.
  NamedArrays measured(const std::function<runtime::JobResult()>& work);

  std::string role;
  party::Participant participant;
  Statistics statistics;
};

}  // namespace tercet
