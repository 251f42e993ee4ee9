#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "net/mesh.h"
#include "plan/program.h"

namespace tercet::runtime {

using Log = std::function<void(const std::string&)>;

/// An `Evaluation::on_step` that logs each instruction with its shapes, and this role's time,
/// rounds and bytes since the one before. It never sees a value. Empty if `log` is.
std::function<void(int)> make_tracer(plan::Program program, std::int64_t batch,
                                     const net::Mesh& mesh, Log log);

}  // namespace tercet::runtime
