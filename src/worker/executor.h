#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "worker/host.h"
#include "worker/quorum.h"
#include "worker/workbench.h"

namespace tercet::worker {

/// One worker's side of one client's session.
///
/// A request takes three steps. Each worker prepares it alone, which checks it against the limits
/// and the policy and changes nothing. All then vote. Only if none objects is it performed. So a
/// refusal leaves the session as it was, and depends on no secret.
class Executor {
 public:
  struct Options {
    Principal client;
    /// `Workbench`'s.
    std::optional<RoleId> stand_in = {};
    session::Log trace = {};
    /// Given the part of a computation that is done. For a served plan, whose steps are not the
    /// client's to know, that stays 0.
    std::function<void(double)> on_progress = [](double /*done*/) {};
  };

  /// All references must outlive it.
  Executor(Host& host, const Committee& committee, protocols::Protocol& protocol, net::Mesh& mesh,
           Options options);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  /// `digest` is of the request as it came. If this throws, the workers are out of step.
  Reply serve(const Request& request, const Data& data, const std::string& digest);
  /// In place of `serve`, for a request that this worker will not even read.
  Reply decline(const std::string& objection, const std::string& digest);

  void drop(Id id);

 private:
  enum class Phase { input, compute, output, done };
  using Work = std::function<void()>;

  struct Kept {
    Held held;
    Label label;
    double bytes = 0;
  };

  /// A served plan's state in this session, where it keeps its masks from query to query.
  struct Served {
    Store::Entry saved;
    plan::Program program;
    std::map<std::string, Held> state;
    double bytes;
  };

  /// What the workers found under the name that a request concerns.
  struct Finding {
    Store::Entry saved = {};
    /// Why there is none.
    std::string absence = {};
    /// What the holders have of it, whether or not that belongs together.
    Vote holdings = {};
    Generation next = {};
    std::shared_ptr<void> lock = {};
  };

  // executor.cpp
  Work prepare(const Bring& request);
  Work prepare(const Open& request);
  Work prepare(const Compute& request);
  Work prepare(const Move& request);
  const Kept& kept(Id id) const;
  void require_new(const std::vector<Id>& ids) const;
  void require_data(const std::vector<plan::Type>& types, Place place) const;
  Held published(const Source& source, const plan::Type& type, RoleId owner) const;
  void keep(Id id, Held held, Label label, bool is_borrowed = false);
  plan::Evaluation evaluation_of(const plan::Program& program, std::int64_t batch) const;
  void release(const Release& release);
  void answer(const plan::Program& program, std::vector<Held> inputs,
              const plan::Evaluation& evaluation, const Release& what);
  void enter(Phase phase);
  Reply refused(std::string_view request, std::string refusal);
  Vote vote(Ballot own) { return worker::vote(mesh_, committee_.size(), std::move(own)); }
  const session::Roster& roster() const { return committee_.roster(); }
  bool is_holder() const { return roster().is_holder(mesh_.self()); }
  const Policy& policy() const { return rules_->policy; }
  const Limits& limits() const { return rules_->limits; }

  // executor_look_up.cpp
  std::string look_up(const Request& request, const std::string& digest);
  void brief_provider(const Vote& vote, const Generation& generation);
  Vote take_turn(const std::string& shelf, const std::string& name,
                 const std::function<Ballot()>& ballot);
  const Store::Entry& found() const;
  std::vector<Store::Entry> entries(const std::string& name) const;
  bool is_stray(const Saved& saved) const { return !rules_->shelves.contains(saved.shelf); }

  // executor_runs.cpp
  Work prepare(const Run& request);
  std::optional<Approval> approval_of(const Run& request, const Label& label) const;
  std::vector<const Plan::Input*> own_inputs(const Run& request) const;
  void require_same_data(const Run& request) const;
  std::vector<Header> headers_of(const Run& request) const;
  bool spend_runs(const std::string& plan, Ballot own);

  // executor_serving.cpp
  Work prepare(const Query& request);
  Work prepare(const Rollback& request);
  void make_next_version(Saved& saved, bool keeps_readers) const;
  std::shared_ptr<const Served> served(const Store::Entry& saved) const;

  // executor_store.cpp
  Work prepare(const List& request);
  Work prepare(const Save& request);
  Work prepare(const Load& request);
  Work prepare(const Refresh& request);
  Work prepare(const Erase& request);
  void require_same_kind(const Saved& saved) const;
  void require_room_for(Saved& saved) const;
  void commit(Saved saved, const std::string& change);
  Ballot ballot_after(const std::function<void()>& writing) const;

  // executor_rounds.cpp
  Work prepare(const OpenRound& request);
  Work prepare(const FetchRound& request);
  Work prepare(const Report& request);
  Work prepare(const CloseRound& request);
  const RoundState& found_round(const std::string& id) const;

  Host& host_;
  const Committee& committee_;
  net::Mesh& mesh_;
  const Options options_;
  const Principal& client_ = options_.client;
  Workbench bench_;
  std::map<Id, Kept> tensors_;
  std::map<std::string, std::shared_ptr<const Served>> served_;
  double held_bytes_ = 0;

  // Of the current request.
  std::shared_ptr<const Rules> rules_;
  const Data* data_ = nullptr;
  Finding finding_;
  Reply reply_;
  bool hides_costs_ = false;
  std::chrono::steady_clock::time_point phase_start_;
};

}  // namespace tercet::worker
