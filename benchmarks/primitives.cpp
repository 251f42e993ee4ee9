#include <benchmark/benchmark.h>

#include <cmath>
#include <random>

#include "protocols/registry.h"
#include "tercet/operations.h"
#include "tercet/session.h"

// Each primitive under each protocol, with all roles as threads and links in memory: the time is
// that of the compute phase without TLS, in the `network` range.

namespace tercet {
namespace {

constexpr std::int64_t count = 1 << 18;

struct Primitive {
  const char* name;
  Rounding rounding;
  Tensor (*secret)(const Tensor& x, const Tensor& y);
  double (*exact)(double x, double y);
};

const std::array primitives{
    Primitive{"relu", Rounding::stochastic, [](const Tensor& x, const Tensor&) { return relu(x); },
              [](double x, double) { return std::max(x, 0.0); }},
    Primitive{"truncate", Rounding::stochastic,
              [](const Tensor& x, const Tensor&) { return x / 65536; },
              [](double x, double) { return x / 65536; }},
    Primitive{"truncate_exactly", Rounding::exact,
              [](const Tensor& x, const Tensor&) { return x / 65536; },
              [](double x, double) { return x / 65536; }},
    Primitive{"multiply", Rounding::stochastic,
              [](const Tensor& x, const Tensor& y) { return x * y; },
              [](double x, double y) { return x * y; }},
    Primitive{"multiply_relu", Rounding::stochastic,
              [](const Tensor& x, const Tensor& y) { return relu(x * y); },
              [](double x, double y) { return std::max(x * y, 0.0); }},
};

void measure(benchmark::State& state, const std::string& protocol, const Primitive& primitive) {
  std::mt19937 random(1);
  std::vector<double> x(count), y(count);
  for (std::vector<double>* operand : {&x, &y}) {
    for (double& value : *operand) value = static_cast<double>(random() % 65536) / 512 - 64;
  }
  // Adding 0 makes each operand a value that no holder knows.
  PlanBuilder builder;
  const Tensor left = builder.input("x", DType::float64, {count}, "alice") + 0;
  const Tensor right = builder.input("y", DType::float64, {count}, "bob") + 0;
  builder.output("z", primitive.secret(left, right), {"bob"});
  const Plan plan = builder.build();

  while (state.KeepRunning()) {
    Session session = Session::local(
        {.protocol = protocol, .rounding = primitive.rounding, .range = ValueRange::network});
    const NamedArrays outputs =
        session.run(plan, {{"x", Array({count}, x)}, {"y", Array({count}, y)}});
    const std::vector<double> z = outputs.at("z").to_vector<double>();
    for (std::int64_t i = 0; i < count; ++i) {
      if (std::fabs(z[i] - primitive.exact(x[i], y[i])) >= 0x1p-16)
        return state.SkipWithError("wrong result");
    }
    const PhaseCost cost = session.statistics().compute;
    double bytes = 0;
    for (const auto& [role, sent] : cost.bytes_sent) bytes += static_cast<double>(sent);
    state.SetIterationTime(cost.seconds);
    state.counters["rounds"] = static_cast<double>(cost.rounds);
    state.counters["bytes_per_item"] = bytes / count;
  }
  state.SetItemsProcessed(state.iterations() * count);
}

[[maybe_unused]] const bool primitives_registered = [] {
  for (const protocols::ProtocolInfo& module : protocols::all_protocols()) {
    if (!module.is_private()) continue;
    const std::string protocol(module.name);
    for (const Primitive& primitive : primitives) {
      benchmark::RegisterBenchmark((protocol + "/" + primitive.name).c_str(), measure, protocol,
                                   primitive)
          ->UseManualTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}();

}  // namespace
}  // namespace tercet
