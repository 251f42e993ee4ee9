#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "committee/quorum.h"
#include "plan/generation.h"
#include "worker/client_tensors.h"
#include "worker/worker_state.h"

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
    /// `ClientTensors`'s.
    std::optional<RoleId> client_holder = {};
    runtime::Log trace = {};
    /// Given the part of a computation that is done. For a served plan, whose steps are not the
    /// client's to know, that stays 0.
    std::function<void(double)> on_progress = [](double /*done*/) {};
  };

  /// All references must outlive it.
  Executor(WorkerState& state, const Committee& committee, protocols::Protocol& protocol,
           net::Mesh& mesh, Options options);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  /// `digest` is of the request as it came. If this throws, the workers are out of step.
  Reply serve(const Request& request, const Data& data, const std::string& digest);
  /// In place of `serve`, for a request that this worker will not even read.
  Reply decline(const std::string& objection, const std::string& digest);

  void drop(Id id);

  /// For a local session that moves to a wider roster: takes the tensors of its executor there,
  /// apart from those that are `left_out`, and what that has saved. All roles do so together.
  void take_over(const Executor& narrower, const std::set<Id>& left_out);

 private:
  enum class Phase { input, compute, output, done };
  using Work = std::function<void()>;

  struct Kept {
    RoleTensor held;
    Label label;
    double bytes = 0;
  };

  /// A served plan's state in this session, where it keeps its masks from query to query.
  struct Served {
    committee::ShareStore::Entry saved;
    plan::Program program;
    std::map<std::string, RoleTensor> state;
    double bytes;
    /// If the plan generates tokens: its steps, and the number and the caches of the text.
    std::map<plan::generation::Step, Plan> steps = {};
    std::optional<Id> text = {};
    std::map<std::string, RoleTensor> caches = {};
  };

  /// A request's use of a served plan, which the policy allows.
  struct Use {
    std::shared_ptr<Served> model;
    /// Else its state is blank.
    bool is_loaded;
    bool is_owner;
    /// Of the answer.
    Label label;
    /// What the session holds with it.
    double held_bytes;
  };

  /// What the workers found under the name that a request concerns.
  struct Finding {
    committee::ShareStore::Entry saved = {};
    /// Why there is none.
    std::string absence = {};
    /// What the holders have of it, whether or not that belongs together.
    committee::Vote holdings = {};
    committee::Generation next = {};
    std::shared_ptr<void> lock = {};
  };

  // executor.cpp
  Work prepare(const Bring& request);
  Work prepare(const Open& request);
  Work prepare(const Compute& request);
  Work prepare(const Move& request);
  const Kept& kept(Id id) const;
  void require_new(const std::vector<Id>& ids) const;
  void require_data(const std::vector<plan::Type>& types, Place place,
                    const ClientTensors& tensors) const;
  void require_data(const std::vector<plan::Type>& types, Place place) const {
    require_data(types, place, client_tensors_);
  }
  RoleTensor published(const Source& source, const plan::Type& type, RoleId owner) const;
  void keep(Id id, RoleTensor held, Label label, bool is_borrowed = false);
  plan::Evaluation evaluation_of(const plan::Program& program, std::int64_t batch) const;
  void release(const Release& release);
  void answer(const plan::Program& program, std::vector<RoleTensor> inputs,
              const plan::Evaluation& evaluation, const Release& what);
  void enter(Phase phase);
  Reply refused(std::string_view request, std::string refusal);
  committee::Vote vote(committee::Ballot own) {
    return committee::vote(mesh_, committee_.size(), std::move(own));
  }
  const runtime::Roster& roster() const { return committee_.roster(); }
  bool is_holder() const { return roster().is_holder(mesh_.self()); }
  const Policy& policy() const { return rules_->policy; }
  const Limits& limits() const { return rules_->limits; }

  // requests/look_up.cpp
  std::string look_up(const Request& request, const std::string& digest);
  void brief_provider(const committee::Vote& vote, const committee::Generation& generation);
  committee::Vote take_turn(const std::string& share_digest, const std::string& name,
                            const std::function<committee::Ballot()>& ballot);
  const committee::ShareStore::Entry& found() const;
  std::vector<committee::ShareStore::Entry> entries(const std::string& name) const;
  bool is_stray(const committee::Saved& saved) const {
    return !rules_->share_digests.contains(saved.share_digest);
  }

  // requests/runs.cpp
  Work prepare(const Run& request);
  std::optional<committee::Approval> approval_of(const Run& request, const Label& label) const;
  std::vector<const Plan::Input*> own_inputs(const Run& request) const;
  void require_same_data(const Run& request) const;
  std::vector<committee::Header> headers_of(const Run& request) const;
  bool spend_runs(const Plan& proposal, committee::Ballot own);

  // requests/serving.cpp
  Work prepare(const Query& request);
  Work prepare(const Rollback& request);
  void make_next_version(committee::Saved& saved, bool keeps_readers) const;
  /// With blanks for its state.
  Served served(const committee::ShareStore::Entry& saved) const;
  Use use_of_served(const std::string& name) const;
  void require_runnable(const Use& use, const plan::Program& program,
                        const std::function<std::vector<RoleTensor>()>& inputs,
                        std::int64_t batch) const;
  plan::Evaluation begin(const Use& use, const plan::Program& program, std::int64_t batch);

  // requests/generation.cpp
  Work prepare(const Generate& request);

  // requests/storage.cpp
  Work prepare(const List& request);
  Work prepare(const Save& request);
  Work prepare(const Load& request);
  Work prepare(const Refresh& request);
  Work prepare(const Erase& request);
  bool can_keep_old_values(const committee::Saved& saved) const;
  void tell_verdict(const runtime::Verdict& verdict, const Label& label);
  void require_same_kind(const committee::Saved& saved) const;
  void require_room_for(committee::Saved& saved) const;
  void commit(committee::Saved saved, const std::string& change);
  committee::Ballot ballot_after(const std::function<void()>& writing) const;

  // requests/rounds.cpp
  Work prepare(const OpenRound& request);
  Work prepare(const FetchRound& request);
  Work prepare(const Report& request);
  Work prepare(const CloseRound& request);
  const RoundState& found_round(const std::string& id) const;

  WorkerState& state_;
  const Committee& committee_;
  net::Mesh& mesh_;
  const Options options_;
  const Principal& client_ = options_.client;
  runtime::Runner runner_;
  ClientTensors client_tensors_;
  /// A federated round's limits keep its sums in range.
  const runtime::Roster round_roster_ = roster().without_guard();
  runtime::Runner round_runner_;
  ClientTensors round_tensors_{round_roster_, round_runner_, mesh_.self(), options_.client_holder};
  std::map<Id, Kept> tensors_;
  std::map<std::string, std::shared_ptr<Served>> served_;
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
