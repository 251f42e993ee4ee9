#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tercet/array.h"
#include "tercet/export.h"
#include "tercet/session.h"

// Clients train on their own data, and workers average their changes on shares.
// docs/federated.md has the rules, and what each side is trusted with.

namespace tercet {

/// `trained` less `start`, in float64, for each floating array. Others, such as a count of batches,
/// are left out. Both must have the same names and shapes.
TERCET_API NamedArrays difference(const NamedArrays& trained, const NamedArrays& start);
/// `start` plus `change`, in the types of `start`.
TERCET_API NamedArrays apply_difference(const NamedArrays& start, const NamedArrays& change);

struct RoundOptions {
  /// The enrolled clients, by the names that the workers know.
  std::vector<std::string> clients;
  /// How many of them must report before there is an average.
  std::int64_t minimum = 0;
  /// No parameter may change by more. Doubling it halves the average's precision.
  double largest_change = 256;
  /// No report may stand for more samples, and so have more weight. 0 stands for 2^30 divided by
  /// the number of clients.
  std::int64_t most_samples = 0;
  /// For differential privacy. Each client scales its change down to an L2 norm of `largest_norm`,
  /// and each holder adds Gaussian noise of `noise_multiplier` times that to the sum. All reports
  /// then weigh the same, and the two limits above are not used.
  double largest_norm = 0, noise_multiplier = 0;
};

struct Round {
  /// Counts from 1.
  std::int64_t number;
  /// Drawn by the workers, so that a report fits no other round.
  std::string id;
  std::string coordinator;
  RoundOptions options;
  /// The most samples that one report may stand for.
  std::int64_t most_samples;
  std::vector<std::string> reported;
  bool is_open;
  /// Exactly as the coordinator gave it. Only `Federation::fetch` fills it in.
  NamedArrays model = {};
};

/// The rounds that a session's workers keep under one name, across sessions and restarts. The
/// client that opens the first is their coordinator. `Session::erase` abandons them.
class TERCET_API Federation {
 public:
  Federation(Session session, std::string name);

  /// Starts a round, once the one before is closed. The workers get `model` in shares.
  Round open(const NamedArrays& model, const RoundOptions& options);
  /// Fixes who has reported, for good, and gives the mean of their changes, weighted by their
  /// samples, in float64. A round has one average: asking again gives the same bits, and no more.
  /// It is refused if reports on the same model have been averaged over other clients before.
  NamedArrays close();

  // For the coordinator and the enrolled clients.

  Round status();
  Round fetch();
  /// Shares `change`, which `difference` gave, and `samples`. It is refused if `round` is over or
  /// has this client's report. After `Failure::peer` it counts at all workers or at none, so it is
  /// safe to report again.
  void report(const Round& round, const NamedArrays& change, std::int64_t samples);

 private:
  Session session_;
  std::string name_;
};

}  // namespace tercet
