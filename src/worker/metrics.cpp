#include "worker/metrics.h"

#include <fmt/format.h>

#include <fstream>

#include "net/http_server.h"

namespace tercet::worker {
namespace {

using Clock = std::chrono::steady_clock;

/// The health is bad after this many failures in a row, for this long after the last.
constexpr std::int64_t unhealthy_failures = 3;
constexpr std::chrono::seconds unhealthy_time{60};

std::int64_t resident_bytes() {
  std::int64_t mapped = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

std::string histogram_of(const Latency& latency, std::string_view kind) {
  std::string text;
  std::int64_t count = 0;
  for (std::size_t i = 0; i < latency.buckets.size(); ++i) {
    count += latency.buckets[i];
    text += fmt::format("tercet_request_seconds_bucket{{request=\"{}\",le=\"{}\"}} {}\n", kind,
                        i < Latency::bounds.size() ? fmt::to_string(Latency::bounds[i]) : "+Inf",
                        count);
  }
  return text + fmt::format(
                    "tercet_request_seconds_sum{{request=\"{0}\"}} {1:.3f}\n"
                    "tercet_request_seconds_count{{request=\"{0}\"}} {2}\n",
                    kind, static_cast<double>(latency.nanoseconds) / 1e9, count);
}

std::string metrics_of(const WorkerState& state) {
  std::string text;
  const auto add = [&](std::string_view name, std::int64_t value, std::string_view help) {
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n{0} {3}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge", value);
  };
  const Counters& counters = state.counters;
  add("tercet_sessions", counters.sessions, "Sessions that are open.");
  add("tercet_tensors", counters.tensors, "Tensors that clients have handles to.");
  add("tercet_tensor_bytes", counters.tensor_bytes, "What those count for against memory_mib.");
  add("tercet_saved", state.store.size(), "Generations of saved shares.");
  add("tercet_requests_total", counters.requests, "Requests, refused ones included.");
  add("tercet_refusals_total", counters.refusals, "Requests that a worker refused.");
  add("tercet_releases_total", counters.releases, "Lines added to the log of releases.");
  add("tercet_failed_sessions_total", counters.failures, "Sessions that ended in a failure.");
  add("tercet_sent_bytes_total", counters.bytes_sent, "Bytes sent in sessions, without TLS.");
  add("process_resident_memory_bytes", resident_bytes(), "Resident memory.");
  text +=
      "# HELP tercet_request_seconds From a request's arrival to its answer.\n"
      "# TYPE tercet_request_seconds histogram\n";
  return text + histogram_of(counters.query_latency, "query") +
         histogram_of(counters.other_latency, "other");
}

/// Empty if there is none. Anyone may ask, so it names no file and no client.
std::string health_problem(const WorkerState& state) {
  try {
    state.releases.require_writable();
  } catch (const Error&) {
    return "The store cannot be written. `tercet worker --check` gives the cause.\n";
  }
  const std::int64_t failures = state.counters.failures_in_a_row;
  if (failures < unhealthy_failures ||
      Clock::now() - state.counters.last_failure.load() > unhealthy_time)
    return "";
  return fmt::format("The last {} sessions failed. The log has the cause.\n", failures);
}

net::HttpResponse response_to(const WorkerState& state, std::string_view method,
                              std::string_view path) {
  constexpr std::string_view type = "text/plain; version=0.0.4; charset=utf-8";
  if (method == "GET" && path == "/metrics") return {200, type, metrics_of(state)};
  if (method != "GET" || path != "/health")
    return {404, type, "Try GET /health or GET /metrics.\n"};
  const std::string problem = health_problem(state);
  if (!problem.empty()) return {503, type, problem};
  return {200, type, "ok\n"};
}

}  // namespace

std::jthread serve_metrics(net::Listener listener, const WorkerState& state) {
  return std::jthread([listener = std::move(listener),
                       &state](const std::stop_token& stop) mutable {
    try {
      net::serve_http(std::move(listener), std::bind_front(response_to, std::cref(state)), stop);
    } catch (const std::exception& error) {
      state.notice(fmt::format("the metrics stopped: {}", error.what()));
    }
  });
}

}  // namespace tercet::worker
