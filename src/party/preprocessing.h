#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "base/role.h"
#include "committee/handshake.h"
#include "committee/session_file.h"
#include "net/mesh.h"
#include "party/binding.h"
#include "provider/material/writer.h"
#include "tercet/plan.h"

namespace tercet::party {

/// What the provider is to deal ahead of time.
struct Order {
  /// Needed if the plan leaves the batch size open, and ignored if not.
  std::optional<std::int64_t> batch;
  std::int64_t runs = 1;
  /// A holder's new store. The provider has none.
  std::filesystem::path material = {};
  /// A training step needs them. Of the schedule, only the rates and the order count.
  std::optional<training::StepRange> steps = {};
  Schedule schedule = {};
};

/// One role's part in dealing material ahead of time.
class Preprocessing {
 public:
  /// Refuses all that can be refused alone, and reserves a holder's disk space.
  Preprocessing(const committee::SessionFile& session, RoleId self, Plan plan, const Order& order);

  /// What the roles must agree on besides the plan and the session.
  const std::vector<committee::Term>& terms() const { return terms_; }

  const Plan& plan() const { return plan_; }
  const Need& need() const { return need_; }
  /// The size of this role's store: 0 at the provider.
  std::int64_t stored_bytes() const { return writer_ ? writer_->file_size() : 0; }

  /// Once for a mesh. If it returns, every holder's store is on its disk.
  void run(net::Mesh& mesh, const std::function<void(double)>& on_progress);

 private:
  void deal(net::Mesh& mesh, const std::function<void(double)>& on_progress) const;
  void store(provider::StoreWriter& writer, net::Mesh& mesh,
             const std::function<void(double)>& on_progress) const;

  runtime::Roster roster_;
  Plan plan_;
  Need need_;
  std::vector<committee::Term> terms_;
  std::int64_t runs_;
  std::optional<provider::StoreWriter> writer_;
};

}  // namespace tercet::party
