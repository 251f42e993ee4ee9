#pragma once

#include <span>
#include <string_view>

#include "tercet/array.h"
#include "tercet/plan.h"

namespace tercet::measure {

/// A plan and all its inputs. Alice brings the weights; bob brings the data and gets the outputs.
struct Workload {
  Plan plan;
  NamedArrays inputs;
};

/// One of the workloads that the field compares engines on. Its numbers come from a fixed seed.
struct StandardWorkload {
  std::string_view name;
  std::string_view title;
  Workload (*make)();
  /// False if it takes too long to run unasked.
  bool is_default = true;
};

std::span<const StandardWorkload> standard_workloads();

/// Refuses an unknown name, and lists those that exist.
const StandardWorkload& workload_named(std::string_view name);

}  // namespace tercet::measure
