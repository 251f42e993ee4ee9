#pragma once

#include <vector>

#include "base/shapes.h"
#include "plan/program.h"
#include "worker/request.h"

// A plan at the sizes that a request gives.

namespace tercet::worker {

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
