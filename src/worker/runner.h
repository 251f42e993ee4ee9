#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "committee/saved.h"
#include "net/mesh.h"
#include "ops/guard.h"
#include "plan/evaluator.h"
#include "runtime/roster.h"
#include "worker/request.h"

namespace tercet::worker {

/// One role's side of a session's tensor. A role that has no part of it keeps a blank, so that all
/// know the same of its shape and scale.
struct RoleTensor {
  plan::Type type;
  Place place = plan::on_shares;
  ops::Value value;
  /// The guard's bit for all that it was computed from, if anything was checked.
  std::optional<protocols::Share> passed = {};
};

/// Which of a client's inputs to a plan are held to their type.
enum class Checked {
  always,
  /// Not a type that fills the ring, unless there is a guard to deceive: without one, numbers of
  /// that type can make the plan overflow just as well.
  where_it_matters,
};

/// Computes on one role's tensors, and passes them on. All roles make the same calls. It asks for
/// no permission: that is the `Executor`'s job.
class Runner {
 public:
  /// With `client_holder`, the client and the roles are one program, and that holder speaks for it.
  Runner(const runtime::Roster& roster, protocols::Protocol& protocol, net::Mesh& mesh,
         std::optional<RoleId> client_holder);

  /// Refuses a place that is not made of holders.
  void require_place(Place place) const;
  /// Where a client's input to a plan arrives, before it is shared.
  Place entrance() const {
    return client_holder_ ? plan::place_of(*client_holder_) : plan::on_shares;
  }

  /// Refuses `data` unless it is this role's part of such a tensor.
  void require_data(const plan::Type& type, Place place, const Buffer& data) const;
  RoleTensor take(const plan::Type& type, Place place, const Buffer& data);
  /// A client's input to a plan, on shares. An element outside its type becomes 0.
  RoleTensor take_input(const plan::Type& type, const Buffer& data, Checked checked);
  /// `clear` is blank at the roles that are not at `place`.
  RoleTensor own(const plan::Type& type, Place place, const ring::RingTensor& clear) const;
  /// Stands for a tensor that is yet to come, in a rehearsal.
  RoleTensor blank(const plan::Type& type) const;

  /// To one holder, or onto shares.
  RoleTensor move(const RoleTensor& x, Place place);

  /// Refuses whatever `evaluate` would, alone and without data.
  void rehearse(const plan::Program& program, const std::vector<RoleTensor>& inputs, int opened,
                std::int64_t batch) const;
  /// The first `opened` results pay what they owe. Under the guard, all get the whole run's bit.
  std::vector<RoleTensor> evaluate(const plan::Program& program, std::vector<RoleTensor> inputs,
                                   Place place, int opened, const plan::Evaluation& evaluation);

  /// `Reply::terms` for results of one `evaluate`. Only the client can read the guard's bit.
  std::vector<Buffer> open(std::span<const RoleTensor> values);

  /// Opens a bit to one holder. The other roles get true.
  bool tell(const protocols::Share& bit, RoleId holder);

  /// `x` is on shares.
  protocols::Share share_of(const RoleTensor& x) const;
  /// Whole numbers on shares.
  RoleTensor held(const protocols::Share& share) const;
  /// For a computation on shares whose range follows from its terms, and so needs no guard.
  ops::Context unguarded() const {
    return {shared_, roster_.settings().frac_bits, roster_.settings().rounding};
  }

  /// In fresh shares. `x` is on shares.
  committee::SavedTensor to_store(const RoleTensor& x, const std::string& name,
                                  committee::Label label);
  RoleTensor from_store(const committee::SavedTensor& tensor) const;

 private:
  ops::Context context_at(Place place) const;
  RoleTensor narrowed(const RoleTensor& x, Place place) const;
  std::vector<RoleTensor> run(protocols::Protocol& protocol, const plan::Program& program,
                              std::vector<RoleTensor> inputs, Place place, int opened,
                              const plan::Evaluation& evaluation) const;
  std::vector<protocols::Share> sealed(std::span<const RoleTensor> values) const;
  protocols::Share carry(const protocols::Share& x, Place from, Place to);
  bool is_last_holder() const { return self_.index + 1 == roster_.settings().holders; }

  const runtime::Roster& roster_;
  protocols::Protocol& shared_;
  provider::Links links_;
  RoleId self_;
  std::optional<RoleId> client_holder_;
  std::unique_ptr<protocols::Protocol> single_holder_;
  std::unique_ptr<protocols::Protocol> shapes_only_;
  std::unique_ptr<ops::Guard> idle_guard_;  // for steps that check nothing
};

}  // namespace tercet::worker
