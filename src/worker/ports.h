#pragma once

#include <set>
#include <vector>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/program.h"
#include "worker/request.h"

// A plan at the sizes that a request gives.

namespace tercet::worker {

inline void require_sizes_of(const Plan& plan, const Sizes& sizes) {
  std::set<std::string_view> open;
  for (const Plan::Input& input : plan.inputs()) {
    for (const Dim& dim : input.dims) open.insert(dim.name());
  }
  for (const auto& [name, size] : sizes)
    require(size >= 0 && open.contains(name), "the request is malformed");
}

template <class Declared>
plan::Type type_at(const Declared& declared, const Sizes& sizes) {
  return {declared.dtype, to_dims(at_sizes(declared.dims, sizes))};
}

inline std::vector<Port> outputs_at(const Plan& plan, const Sizes& sizes) {
  std::vector<Port> ports;
  ports.reserve(plan.outputs().size());
  for (const Plan::Output& output : plan.outputs())
    ports.push_back({output.name, output.dtype, type_at(output, sizes).dims});
  return ports;
}

}  // namespace tercet::worker
