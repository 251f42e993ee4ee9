#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "party/participant.h"
#include "party/training/step.h"
#include "tercet/training.h"

namespace tercet::training {

/// What one holder's checkpoints were computed from. Its digests would let others test guesses at
/// the holder's data, so it is never sent: it is only kept in that holder's own checkpoints.
class Provenance {
 public:
  /// For each input of the step, `encoded` has this role's values or nothing, and `rows` their
  /// number if it is a table. `step` and `schedule` must outlive it.
  Provenance(const party::Participant& participant, const Step& step, const Schedule& schedule,
             const std::vector<ring::RingTensor>& encoded, const std::vector<std::int64_t>& rows);

  /// For a checkpoint after `done` steps.
  std::string text(std::int64_t done) const;
  /// Whether `stored` is of format 1, which has no digests and no learning rates.
  bool is_format_1(const std::string& stored) const { return format_1_.contains(stored); }
  /// Refuses to go on from a checkpoint in `folder` that has another text, and says what changed.
  void require_same(const std::string& stored, std::int64_t done, const std::string& folder) const;

 private:
  /// "0.1 from step 1, 0.01 from step 500".
  std::string rates_until(std::int64_t done) const;

  const Step& step_;
  const Schedule& schedule_;
  std::string job_;
  std::set<std::string> format_1_;
  /// For each input of the step.
  std::vector<std::string> digests_;
};

}  // namespace tercet::training
