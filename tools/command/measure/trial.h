#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/answer_key.h"
#include "analysis/cost/floor.h"
#include "analysis/cost/forecast.h"
#include "measure/links.h"
#include "measure/subject.h"
#include "support/launcher.h"
#include "support/signals.h"
#include "support/temporary_folder.h"

namespace tercet::measure {

/// One subject under one protocol on one link, over all repeats.
struct Result {
  std::string workload;
  std::string title;
  Settings settings;
  Link link;
  /// For each repeat: the compute phase, and the whole life of the processes.
  std::vector<double> online_seconds = {};
  std::vector<double> end_to_end_seconds = {};
  /// Of the compute phase.
  std::int64_t rounds = 0;
  std::int64_t bytes = 0;
  std::int64_t provider_bytes = 0;
  /// Of all three phases.
  std::int64_t end_to_end_bytes = 0;
  /// The worst of any role and repeat.
  std::int64_t peak_rss_bytes = 0;
  Accuracy accuracy = {};
  double estimated_seconds = 0;
  std::int64_t estimated_memory = 0;
  std::optional<Floor> floor = {};
};

/// Needs at least one value.
double median(std::vector<double> values);

/// Runs a subject as `tercet party` processes, with its inputs in a temporary folder.
class Trial {
 public:
  Trial(const Subject& subject, const AnswerKey& key);

  Result measure(const Forecast& forecast, const Link& link, int repeats) const;

 private:
  command::RoleOptions options_for(const runtime::Roster& roster, const Link& link) const;
  NamedArrays take_outputs() const;

  const Subject& subject_;
  const AnswerKey& key_;
  command::DeferredSignals signals_;  // before the folder, so that a signal finds that removed
  command::TemporaryFolder folder_;
  command::RoleOptions files_;
  std::vector<std::string> output_files_;
};

}  // namespace tercet::measure
