#include "measure/reference.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <span>

#include "base/dtype.h"
#include "base/gather.h"
#include "base/require.h"
#include "base/shapes.h"
#include "measure/reference_layers.h"
#include "plan/contents.h"
#include "plan/shape_rules.h"

namespace tercet::measure {
namespace {

using reference::larger;
using reference::Numbers;
using Run = std::span<const double>;

/// One instruction, with its operands in float64.
struct Step {
  std::vector<Array> operands;
  const plan::Attributes& attributes;
  Shape shape;
  /// Negative if the operand is an integer, whose ties are settled by rule.
  double tie_margin;

  const Array& x() const { return operands[0]; }
  const Shape& list(std::string_view name) const { return attributes.list(name); }
  std::int64_t number(std::string_view name) const { return attributes.number(name); }
  Gather source() const { return Gather(x().shape()); }
  Numbers moved(const Gather& gather) const { return gather.apply(x()).to_vector<double>(); }
};

template <class Function>
Numbers combine(const Step& step, Function function) {
  Numbers x = reference::broadcast(step.operands[0], step.shape);
  const Numbers y = reference::broadcast(step.operands[1], step.shape);
  std::ranges::transform(x, y, x.begin(), function);
  return x;
}

/// Moves the reduced axes to the back, and calls `summarise` on each run of elements.
template <class Summarise>
Numbers reduce(const Step& step, Summarise summarise) {
  const Shape& axes = step.list("axes");
  Shape order(step.x().shape().size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(),
                        [&](std::int64_t axis) { return std::ranges::count(axes, axis) == 0; });
  const Numbers x = step.moved(step.source().transpose(order));
  Numbers result(element_count(step.shape));
  for (std::size_t i = 0; i < result.size(); ++i) {
    const std::size_t length = x.size() / result.size();
    result[i] = summarise(Run(x).subspan(i * length, length));
  }
  return result;
}

double sum_of(Run run) { return std::accumulate(run.begin(), run.end(), 0.0); }

double mean_of(Run run) { return sum_of(run) / static_cast<double>(run.size()); }

double max_of(Run run) {
  return std::accumulate(run.begin(), run.end(), -std::numeric_limits<double>::infinity(), larger);
}

Numbers argmax(const Step& step) {
  const bool takes_last = step.number("last") == 1;
  return reduce(step, [&](Run run) {
    const double largest = max_of(run);
    const double near = largest - step.tie_margin * (1 + std::abs(largest));
    const auto rivals = std::ranges::count_if(run, [&](double x) { return x > near; });
    if (std::isnan(largest) || rivals > 1) return std::numeric_limits<double>::quiet_NaN();
    return static_cast<double>(takes_last
                                   ? run.rend() - std::find(run.rbegin(), run.rend(), largest) - 1
                                   : std::ranges::find(run, largest) - run.begin());
  });
}

Numbers relu(const Step& step) {
  Numbers x = step.x().to_vector<double>();
  for (double& element : x) element = larger(element, 0);
  return x;
}

Numbers concatenate(const Step& step) {
  std::vector<std::span<const std::byte>> parts;
  for (const Array& part : step.operands) parts.push_back(part.bytes());
  Numbers result(element_count(step.shape));
  if (result.empty()) return result;
  join_rows(parts, element_count({step.shape.begin(), step.shape.begin() + step.number("axis")}),
            reinterpret_cast<std::byte*>(result.data()));
  return result;
}

Numbers run(std::string_view name, const Step& step) {
  const plan::Attributes& attributes = step.attributes;
  if (name == "constant") return attributes.values.value().to_vector<double>();
  if (name == "astype" || name == "reshape") return step.x().to_vector<double>();

  if (name == "add") return combine(step, std::plus());
  if (name == "subtract") return combine(step, std::minus());
  if (name == "multiply") return combine(step, std::multiplies());
  if (name == "maximum") return combine(step, larger);
  if (name == "relu") return relu(step);
  if (name == "matmul") return reference::matmul(step.x(), step.operands[1], step.shape);

  if (name == "conv") {
    return reference::conv(step.x(), step.operands[1], plan::window_of(attributes),
                           step.number("groups"), step.shape);
  }
  if (name == "max_pool" || name == "average_pool") {
    const auto pool = name == "max_pool" ? reference::max_pool : reference::average_pool;
    return pool(step.x(), step.list("kernel"), plan::pool_options_of(attributes), step.shape);
  }

  if (name == "sum") return reduce(step, sum_of);
  if (name == "mean") return reduce(step, mean_of);
  if (name == "max") return reduce(step, max_of);
  if (name == "argmax") return argmax(step);

  if (name == "transpose") return step.moved(step.source().transpose(step.list("axes")));
  if (name == "broadcast_to") return reference::broadcast(step.x(), step.shape);
  if (name == "concatenate") return concatenate(step);
  if (name == "slice") {
    return step.moved(step.source().slice(step.number("axis"), step.number("start"),
                                          step.number("count"), step.number("step")));
  }
  if (name == "take") {
    return step.moved(step.source().take(step.number("axis"), step.list("indices")));
  }
  if (name == "pad") return step.moved(step.source().pad(step.list("before"), step.list("after")));
  fail(Failure::other, "internal error: the operator {} has no reference in floating point", name);
}

const Array& value_of(const Plan::Input& input, const NamedArrays& inputs) {
  const auto found = inputs.find(input.name);
  require(found != inputs.end(), "input \"{}\" was not given", input.name);
  return found->second;
}

}  // namespace

std::int64_t batch_of(const Plan& plan, const NamedArrays& inputs) {
  for (const Plan::Input& input : plan.inputs()) {
    const Shape& shape = value_of(input, inputs).shape();
    for (std::size_t axis = 0; axis < std::min(shape.size(), input.dims.size()); ++axis) {
      if (input.dims[axis].batched()) return shape[axis] / input.dims[axis].factor();
    }
  }
  return 1;
}

NamedArrays evaluate_in_double(const Plan& plan, const NamedArrays& inputs, double tie_margin) {
  const plan::Program& program = PlanAccess::program(plan);
  const std::int64_t batch = batch_of(plan, inputs);
  std::vector<Array> values;
  for (const Plan::Input& input : plan.inputs()) {
    const Array& value = value_of(input, inputs);
    require(value.shape() == at_batch(input.dims, batch),
            "input \"{}\" has the shape {}, but it must be {}", input.name,
            to_string(value.shape()), to_string(at_batch(input.dims, batch)));
    values.push_back(value.astype(DType::float64));
  }

  std::vector<int> uses = plan::count_uses(program);
  while (values.size() < program.instructions.size()) {
    const plan::Instruction& instruction = program.instructions[values.size()];
    Step step{{}, instruction.attributes, at_batch(instruction.type.dims, batch), tie_margin};
    for (const int operand : instruction.operands) {
      step.operands.push_back(values[operand]);
      if (!is_floating(program.instructions[operand].type.dtype)) step.tie_margin = -1;
      if (--uses[operand] == 0) values[operand] = {};
    }
    values.emplace_back(step.shape, run(instruction.op->name, step));
  }

  NamedArrays outputs;
  for (std::size_t i = 0; i < program.results.size(); ++i) {
    outputs[plan.outputs()[i].name] = values[program.results[i]];
  }
  return outputs;
}

}  // namespace tercet::measure
