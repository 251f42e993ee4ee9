#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "net/mesh.h"
#include "protocols/protocol.h"
#include "runtime/roster.h"

namespace tercet::runtime {

/// All roles of a roster in this process, linked in memory.
class LocalRoles {
 public:
  explicit LocalRoles(Roster roster);

  const Roster& roster() const { return roster_; }
  int size() const { return static_cast<int>(meshes_.size()); }
  net::Mesh& mesh(RoleId role) { return meshes_.at(role.index); }
  protocols::Protocol& protocol(RoleId role) { return *protocols_.at(role.index); }

  /// Runs `part` for every role, each on a thread. If one fails, all stop, its error is thrown,
  /// and every later call fails too: the roles are no longer in step. The same happens if the
  /// calling thread's `Watch` throws.
  void run(const std::function<void(RoleId)>& part);

  /// For a role's part to say how much of it is done. It throws if the part should stop.
  std::function<void(double)> reporter(RoleId role);

 private:
  void require_wanted() const;

  Roster roster_;
  std::vector<net::Mesh> meshes_;
  std::vector<std::unique_ptr<protocols::Protocol>> protocols_;
  bool failed_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<double> done_ = 0;
};

}  // namespace tercet::runtime
