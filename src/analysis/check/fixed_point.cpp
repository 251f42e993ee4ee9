#include "analysis/check/fixed_point.h"

#include <limits>
#include <utility>

#include "plan/evaluator.h"
#include "protocols/clear/in_the_clear.h"
#include "ring/arithmetic.h"
#include "ring/encoding.h"
#include "runtime/job.h"

namespace tercet::check {

FixedPoint::FixedPoint(const plan::Program& program, const runtime::Roster& roster,
                       protocols::Protocol& protocol)
    : program_(program),
      context_(runtime::context_of(roster, protocol,
                                   runtime::is_modular(roster, program) ? nullptr : &guard_)) {
  context_.is_modular = runtime::is_modular(roster, program);
}

ops::Value FixedPoint::share(const ring::RingTensor& encoded, DType dtype) {
  const protocols::Input input{RoleId{0}, encoded};
  return ops::from_input(context_, context_.protocol.input({&input, 1})[0], dtype);
}

ops::Value FixedPoint::share(const Array& values, DType dtype) {
  return share(ops::encode_input(context_, values, dtype, "a value"), dtype);
}

ops::Value FixedPoint::run(int index, std::vector<ops::Value> operands, std::int64_t batch) {
  plan::Instruction instruction = program_.instructions[index];
  plan::Program step;
  for (int& operand : instruction.operands) {
    step.instructions.push_back(
        {&plan::operator_named("input"), {}, {}, program_.instructions[operand].type});
    operand = step.input_count++;
  }
  step.instructions.push_back(std::move(instruction));
  step.results = {step.input_count};
  const plan::Evaluation whole{.batch = batch,
                               .chunk_bytes = std::numeric_limits<std::int64_t>::max()};
  return plan::evaluate(context_, step, std::move(operands), whole)[0];
}

Array FixedPoint::read(const ops::Value& value) const {
  if (value.is_public()) return value.clear().astype(DType::float64);
  const ops::Secret secret = value.secret(context_);
  ring::RingTensor elements = protocols::InTheClear::value_of(secret.share);
  if (fits(elements, 64)) elements = convert(elements, ring::Ring::bits(64));  // much faster
  return ring::decode(elements, secret.scale, DType::float64, "a value");
}

bool FixedPoint::guard_objects() const {
  return context_.guard != nullptr &&
         !protocols::InTheClear::has_passed(context_.guard->tag(context_));
}

}  // namespace tercet::check
