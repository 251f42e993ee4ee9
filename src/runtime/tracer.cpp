#include "runtime/tracer.h"

#include <fmt/format.h>

#include <chrono>

#include "base/shapes.h"
#include "plan/evaluator.h"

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

std::function<void(int)> make_tracer(plan::Program program, std::int64_t batch,
                                     const net::Mesh& mesh, Log log) {
  if (!log) return {};
  return [program = std::move(program), batch, &mesh, log = std::move(log), start = Clock::now(),
          before = mesh.traffic()](int index) mutable {
    const std::chrono::duration<double, std::milli> time = Clock::now() - start;
    const net::Traffic now = mesh.traffic();
    log(fmt::format("{}: {:.3f} ms, {} rounds, {} bytes", describe_step(program, batch, index),
                    time.count(), now.rounds - before.rounds, now.bytes_sent - before.bytes_sent));
    before = now;
    start = Clock::now();
  };
}

}  // namespace tercet::runtime
