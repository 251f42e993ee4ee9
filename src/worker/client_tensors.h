#pragma once

#include <optional>

#include "committee/saved.h"
#include "runtime/runner.h"

namespace tercet::worker {

using runtime::RoleTensor;

/// Which of a client's inputs to a plan are held to their type.
enum class Checked {
  always,
  /// Not a type that fills the ring. The guard tests such numbers for less, and without it they can
  /// make the plan overflow just as well.
  where_it_matters,
};

/// The tensors that a client brings to one worker, or has saved there.
class ClientTensors {
 public:
  /// With `client_holder`, the client and the roles are one program, and that holder speaks for it.
  ClientTensors(const runtime::Roster& roster, runtime::Runner& runner, RoleId self,
                std::optional<RoleId> client_holder)
      : roster_(roster), runner_(runner), self_(self), client_holder_(client_holder) {}

  /// Refuses a place that is not made of holders.
  void require_place(plan::Place place) const;
  /// Where a client's input to a plan arrives, before it is shared.
  plan::Place entrance() const {
    return client_holder_ ? plan::place_of(*client_holder_) : plan::on_shares;
  }

  /// Refuses `data` unless it is this role's part of such a tensor.
  void require_data(const plan::Type& type, plan::Place place, const Buffer& data) const;
  RoleTensor take(const plan::Type& type, plan::Place place, const Buffer& data);
  /// A client's input to a plan, on shares. An element outside its type becomes 0.
  RoleTensor take_input(const plan::Type& type, const Buffer& data, Checked checked);

  /// `Reply::terms` for results of one run. Only the client can read the guard's bit.
  std::vector<Buffer> open(std::span<const RoleTensor> values) {
    return runner_.open_to_client(values, client_holder_);
  }

  /// `x` is on shares.
  committee::SavedTensor save(const RoleTensor& x, const std::string& name, committee::Label label);
  /// It takes a round if the tensor was saved in a narrower ring.
  RoleTensor load(const committee::SavedTensor& tensor) {
    return runner_.load(tensor.parts, tensor.port.dtype, tensor.passed);
  }
  /// `fresh` if `verdict` is 1 and `old` otherwise, with the verdict of the one that it is.
  RoleTensor unless_failed(const RoleTensor& fresh, const RoleTensor& old,
                           const runtime::Verdict& verdict);

 private:
  const runtime::Roster& roster_;
  runtime::Runner& runner_;
  RoleId self_;
  std::optional<RoleId> client_holder_;
};

}  // namespace tercet::worker
