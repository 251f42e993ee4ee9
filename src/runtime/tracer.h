#pragma once

#include <functional>
#include <string>

#include "net/mesh.h"
#include "plan/evaluator.h"

namespace tercet::runtime {

using Log = std::function<void(const std::string&)>;

/// Has `evaluation` log each instruction with its shapes, and this role's time, rounds and bytes
/// while it was under way. It never sees a value. It does nothing if `log` is empty.
void add_tracer(plan::Evaluation& evaluation, plan::Program program, const net::Mesh& mesh,
                Log log);

}  // namespace tercet::runtime
