#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/role.h"
#include "committee/session_file.h"
#include "net/mesh.h"
#include "party/binding.h"
#include "party/spent_runs.h"
#include "provider/material/material_file.h"
#include "tercet/plan.h"

namespace tercet::party {

/// A holder's stored material, and the steps by which all holders come to use the same run of it.
class StoredMaterial {
 public:
  using Notify = std::function<void(const std::string&)>;

  /// Locks the file for as long as this object lives. `session` must last as long.
  StoredMaterial(const std::filesystem::path& path, const committee::SessionFile& session,
                 RoleId self, Notify notify);

  /// Before connecting: tells this holder's user now what `take` is sure to refuse.
  void warn(const Plan& plan);

  struct Run {
    std::int64_t number;
    std::unique_ptr<provider::StoredRun> material;
  };

  /// The first run that no holder has spent, and that is whole at every holder. When it returns,
  /// all have durably marked it as spent, in their stores and in their `SpentRuns`.
  ///
  /// If any holder's material does not fit or is used up, all throw `Failure::refused` and say why,
  /// and no store has changed.
  Run take(net::Mesh& mesh, const Plan& plan, const Need& need);

 private:
  /// Why a store cannot be used.
  struct Obstacle {
    std::string for_self;
    std::string for_others = for_self;
  };

  std::optional<Obstacle> open(const Plan& plan);
  std::optional<Obstacle> check_recipe(const Need& need);
  std::int64_t agree_on_unspent_run(net::Mesh& mesh) const;
  std::int64_t agree_on_whole_run(net::Mesh& mesh, std::int64_t first) const;
  std::int64_t first_whole_run(std::int64_t from) const;
  std::string term(const std::string& subject) const;
  static void require_no_obstacle(net::Mesh& mesh, const std::optional<Obstacle>& own);

  const committee::SessionFile& session_;
  RoleId self_;
  Notify notify_;
  provider::StoreFile file_;
  std::unique_ptr<provider::MaterialFile> store_;
  std::optional<SpentRuns> spent_;
  std::int64_t position_ = 0;   // the first run that neither the store nor `spent_` counts as spent
  std::string fitting_recipe_;  // so that later runs need no dry run
};

}  // namespace tercet::party
