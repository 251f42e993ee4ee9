#pragma once

#include <deque>
#include <memory>
#include <set>
#include <vector>

#include "client/workers.h"
#include "crypto/sha256.h"
#include "runtime/local_roles.h"
#include "tercet/plan.h"
#include "tercet/statistics.h"
#include "worker/executor.h"

namespace tercet::client {

/// Workers in this process, which run as threads for the length of a request.
class LocalWorkers final : public Workers {
 public:
  explicit LocalWorkers(const Settings& settings);

  const committee::Committee& committee() const override { return levels_.back()->committee; }
  const committee::Principal& self() const override { return self_; }
  std::optional<RoleId> client_holder() const override { return RoleId{1}; }
  /// The workers are this program too, so there is nothing to keep from them.
  std::string keyed_digest(std::string_view text) const override {
    return crypto::sha256_hex(text);
  }

  /// As an agreed job, given the inputs of all owners. Adds its costs to `statistics`. It starts in
  /// the roster that the session started in.
  NamedArrays run_job(const Plan& plan, const NamedArrays& inputs, Statistics& statistics);

  /// Goes on in a wider roster, with all tensors but those that are `left_out`. The workers of the
  /// narrower one stay until one of the two calls below.
  void widen(const runtime::Roster& roster, const std::set<worker::Id>& left_out);
  void keep_widest();
  void return_to_narrowest();

  const worker::Counters& counters(RoleId role) const {
    return levels_.back()->states.at(role.index).counters;
  }

 private:
  /// The workers in one roster.
  struct Level {
    committee::Committee committee;
    std::deque<worker::WorkerState> states = {};
    std::deque<worker::Executor> executors = {};
  };

  void add_level(const runtime::Roster& roster);

  std::vector<worker::Reply> serve(const worker::Request& request, std::vector<worker::Data> data,
                                   std::size_t term_bytes) override;
  void forget(worker::Id id) noexcept override;
  void leave() override;

  const committee::Principal self_{"client", "client"};
  runtime::LocalRoles roles_;
  std::vector<std::unique_ptr<Level>> levels_;
};

}  // namespace tercet::client
