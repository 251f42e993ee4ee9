#pragma once

#include <thread>

#include "net/connect/listener.h"
#include "worker/worker_state.h"

namespace tercet::worker {

/// Answers GET /health and GET /metrics in plain HTTP, in a thread of its own, until the result is
/// destroyed. `state` must outlive it.
std::jthread serve_metrics(net::Listener listener, const WorkerState& state);

}  // namespace tercet::worker
