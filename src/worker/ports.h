#pragma once

#include <cstdint>
#include <vector>

#include "base/shapes.h"
#include "plan/program.h"
#include "worker/request.h"

// A plan's inputs and outputs at one batch size.

namespace tercet::worker {

template <class Declared>
plan::Type type_at(const Declared& declared, std::int64_t batch) {
  return {declared.dtype, to_dims(at_batch(declared.dims, batch))};
}

inline std::vector<Port> outputs_at(const Plan& plan, std::int64_t batch) {
  std::vector<Port> ports;
  ports.reserve(plan.outputs().size());
  for (const Plan::Output& output : plan.outputs())
    ports.push_back({output.name, output.dtype, type_at(output, batch).dims});
  return ports;
}

}  // namespace tercet::worker
