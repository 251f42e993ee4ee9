#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "net/mesh.h"
#include "plan/evaluator.h"
#include "plan/place.h"
#include "runtime/audiences.h"
#include "runtime/inputs.h"

namespace tercet::runtime {

/// Shares of 1 if every check has passed, and of 0 otherwise.
struct Verdict {
  protocols::Share bits;
  /// For each holder, which of the bits is its own. Empty if there is one for all.
  std::vector<std::int64_t> of_holder = {};
};

/// One role's side of a tensor. A role that has no part of it keeps a blank, so that all know the
/// same of its shape and scale.
struct RoleTensor {
  plan::Type type;
  plan::Place place = plan::on_shares;
  ops::Value value;
  /// The guard's, for all that it was computed from, if anything was checked.
  std::optional<Verdict> verdict = {};
  /// True of what a holder has brought and not computed, which is within its type.
  bool is_input = false;
};

struct Run {
  plan::Evaluation evaluation = {};
  plan::Place place = plan::on_shares;
  /// If it has those of each result, a holder's verdict covers only what its own results need.
  std::span<const Recipients> recipients = {};
  /// `Encoder`'s.
  std::optional<bool> is_modular = {};
};

/// Checks, evaluates and guards programs at one role, for agreed jobs, workers and training alike.
/// All roles make the same calls. It asks for no permission: that is for its caller.
class Runner {
 public:
  /// All references must outlive it. `protocol` may be in another ring than the roster's.
  Runner(const Roster& roster, protocols::Protocol& protocol, net::Mesh& mesh);

  /// Refuses whatever `evaluate` would, alone and without data.
  static void check(const Roster& roster, const plan::Program& program,
                    const std::vector<RoleTensor>& inputs, const Run& run);
  /// Stands for an input that is yet to come, in such a check.
  static RoleTensor blank(const Roster& roster, const plan::Type& type);

  /// Shares what `Encoder::encode` gave the owners. All take their rounds together.
  std::vector<RoleTensor> input(std::span<const protocols::Input> inputs,
                                std::span<const DType> dtypes);
  /// The same, as the rows of one tensor.
  RoleTensor input_rows(std::span<const protocols::Input> parts, DType dtype);
  /// Of holders who compute on it alone. `clear` is blank at the other roles.
  RoleTensor input_at(plan::Place place, const ring::RingTensor& clear, DType dtype) const;
  /// From a share that is encoded as an input, and within its type.
  RoleTensor as_input(const protocols::Share& share, DType dtype) const;
  /// From a client's share, which may be any element of the ring. The guard then tests its range.
  RoleTensor as_untested(const protocols::Share& share, DType dtype) const;
  /// From the share of a settled result.
  RoleTensor as_result(const protocols::Share& share, DType dtype) const;
  protocols::Share zeros(const Shape& shape) const;
  /// Uniform below 2^`bits`, and known to no role while one holder keeps its own part secret.
  RoleTensor random_integer(int bits);
  /// Settled. `x` is on shares.
  protocols::Share share_of(const RoleTensor& x) const;

  /// The results owe nothing. If the guard has tested anything they get a verdict, which also
  /// covers those of the inputs.
  std::vector<RoleTensor> evaluate(const plan::Program& program, std::vector<RoleTensor> inputs,
                                   const Run& run);
  /// For a computation on shares whose range follows from its terms, and so needs no guard.
  ops::Context unguarded() const { return context_at(plan::on_shares); }
  /// For all of `tensors` together, which are on shares. Nothing if none has one.
  std::optional<Verdict> joint_verdict(std::span<const RoleTensor> tensors);

  /// To one holder, or onto shares.
  RoleTensor move(const RoleTensor& x, plan::Place place);

  /// The outputs, blank where this role is not a recipient. With a `verdict` a recipient gets its
  /// bit, and each output times that bit; if it is 0, the result is nothing. No other role learns a
  /// bit, and every role does the same work either way.
  std::optional<std::vector<ring::RingTensor>> open(std::span<const protocols::Output> outputs,
                                                    const std::optional<Verdict>& verdict = {});
  /// This role's parts for a client, of results of one `evaluate`: under the guard its verdict, and
  /// then each value times that. With a `client_holder`, that holder gives them whole.
  std::vector<Buffer> open_to_client(std::span<const RoleTensor> values,
                                     std::optional<RoleId> client_holder);

  /// What to store, in fresh shares.
  std::vector<ring::RingTensor> save(const protocols::Share& x);
  /// It may have been saved in another ring. From a narrower one, that takes a round.
  protocols::Share load(const std::vector<ring::RingTensor>& saved);
  /// The same for a result and its verdict, which may be empty. The guard tests that it fits.
  RoleTensor load(const std::vector<ring::RingTensor>& saved, DType dtype,
                  const std::vector<ring::RingTensor>& verdict);

  /// From a tensor of the roster `narrower`, which had the same protocol. Its verdict is left out.
  RoleTensor widened(const RoleTensor& x, const Roster& narrower);

 private:
  protocols::Protocol& protocol_at(plan::Place place) const;
  ops::Context context_at(plan::Place place) const;
  RoleTensor narrowed(const RoleTensor& x, plan::Place place) const;
  std::vector<protocols::Share> with_verdict(std::span<const RoleTensor> values) const;
  std::optional<protocols::Bounds> bounds_of(const RoleTensor& x, const ops::Secret& settled) const;
  protocols::Share carry(const protocols::Share& x, plan::Place from, plan::Place to,
                         std::optional<protocols::Bounds> bounds);

  const Roster& roster_;
  protocols::Protocol& shared_;
  provider::Links links_;
  std::unique_ptr<protocols::Protocol> single_holder_;
  Encoder encoder_;
};

}  // namespace tercet::runtime
