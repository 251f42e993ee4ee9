#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "committee/handshake.h"
#include "committee/share_store.h"
#include "net/mesh.h"
#include "party/training/headers.h"
#include "party/training/step.h"
#include "tercet/training.h"

// What the roles agree on before the first step.

namespace tercet::training {

/// For the handshake. Refuses a schedule that makes no sense.
std::vector<committee::Term> terms_of(const Schedule& schedule);

/// What one role tells the others.
struct Position {
  /// For each input of the step: how many rows of it this role has.
  std::vector<std::int64_t> rows;
  bool keeps_checkpoints = false;
  std::vector<committee::Generation> checkpoints = {};
  /// For the checkpoints of this attempt. The first holder's counts.
  std::string id = {};
  /// A joint table for which this role's header is not another owner's.
  std::string mismatched_table = {};

  static auto fields(auto& x) {
    return std::tie(x.rows, x.keeps_checkpoints, x.checkpoints, x.id, x.mismatched_table);
  }
};

struct Start {
  std::int64_t rows = 0;
  /// For each input of the step, and each of its owners.
  std::vector<std::vector<std::int64_t>> owned_rows;
  bool keeps_checkpoints = false;
  /// Where it resumes, unless it starts at the first step.
  std::optional<committee::Generation> checkpoint;
  std::string id;
};

/// If the positions do not go together, every role refuses, and says why.
Start agree_on_start(net::Mesh& mesh, const runtime::Roster& roster, const Step& step,
                     const Schedule& schedule, Position own, const Headers& headers);

}  // namespace tercet::training
