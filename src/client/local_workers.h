#pragma once

#include <deque>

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

  const committee::Committee& committee() const override { return committee_; }
  const committee::Principal& self() const override { return self_; }
  std::optional<RoleId> client_holder() const override { return RoleId{1}; }
  /// The workers are this program too, so there is nothing to keep from them.
  std::string keyed_digest(std::string_view text) const override {
    return crypto::sha256_hex(text);
  }

  /// As an agreed job, given the inputs of all owners. Adds its costs to `statistics`.
  NamedArrays run_job(const Plan& plan, const NamedArrays& inputs, Statistics& statistics);

  const worker::Counters& counters(RoleId role) const { return states_.at(role.index).counters; }

 private:
  std::vector<worker::Reply> serve(const worker::Request& request, std::vector<worker::Data> data,
                                   std::size_t term_bytes) override;
  void forget(worker::Id id) noexcept override;
  void leave() override { executors_.clear(); }

  const committee::Principal self_{"client", "client"};
  runtime::LocalRoles roles_;
  committee::Committee committee_;
  std::deque<worker::WorkerState> states_;
  std::deque<worker::Executor> executors_;
};

}  // namespace tercet::client
