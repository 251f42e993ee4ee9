#include "runtime/tracer.h"

#include <fmt/format.h>

#include <chrono>
#include <map>
#include <memory>

#include "base/shapes.h"

namespace tercet::runtime {
namespace {

using Clock = std::chrono::steady_clock;

std::string describe_step(const plan::Program& program, std::int64_t batch, int index) {
  if (index == plan::outputs_step) return "truncation of the outputs";
  const auto shape = [&](int of) {
    return to_string(at_batch(program.instructions[of].type.dims, batch));
  };
  const plan::Instruction& instruction = program.instructions[index];
  std::string text = fmt::format("{} {}", index, instruction.op->name);
  for (const int operand : instruction.operands) text += ' ' + shape(operand);
  return text + " -> " + shape(index);
}

}  // namespace

void add_tracer(plan::Evaluation& evaluation, plan::Program program, const net::Mesh& mesh,
                Log log) {
  if (!log) return;
  using Starts = std::map<int, std::pair<Clock::time_point, net::Traffic>>;
  const auto starts = std::make_shared<Starts>();
  const auto start = [starts, &mesh](int index) {
    (*starts)[index] = {Clock::now(), mesh.traffic()};
  };
  start(plan::outputs_step);
  evaluation.on_start = start;
  evaluation.on_step = [=, program = std::move(program), batch = evaluation.batch, &mesh,
                        log = std::move(log)](int index) {
    const auto [begun, before] = starts->extract(index).mapped();
    const std::chrono::duration<double, std::milli> time = Clock::now() - begun;
    const net::Traffic now = mesh.traffic();
    log(fmt::format("{}: {:.3f} ms, {} rounds, {} bytes", describe_step(program, batch, index),
                    time.count(), now.rounds - before.rounds, now.bytes_sent - before.bytes_sent));
    start(plan::outputs_step);
  };
}

}  // namespace tercet::runtime
