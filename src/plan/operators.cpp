#include <fmt/format.h>

#include <algorithm>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ops/arithmetic.h"
#include "ops/comparison.h"
#include "ops/pooling.h"
#include "plan/program.h"
#include "plan/shape_rules.h"

namespace tercet::plan {
namespace {

using ops::Value;
using ring::Bilinear;

constexpr std::size_t highest_rank = 32;

template <auto Function>
Value run_binary(const Call& call) {
  return Function(call.context, call.operands[0], call.operands[1]);
}

template <auto Function>
Value run_reduction(const Call& call) {
  return Function(call.context, call.operands[0], call.attributes.list("axes"));
}

template <auto Function>
Value run_pool(const Call& call) {
  return Function(call.context, call.operands[0], call.attributes.list("kernel"),
                  pool_options_of(call.attributes));
}

Value run_product(const Call& call, const Bilinear& operation) {
  return ops::product(call.context, operation, call.operands[0], call.operands[1]);
}

Gather source(const Call& call) { return Gather(call.operands[0].shape()); }

Value run_gather(const Call& call, const Gather& gather) {
  return ops::gather(call.context, call.operands[0], gather);
}

constexpr bool polynomial = true;

// clang-format off
const std::vector<Operator>& table() {
  static const std::vector<Operator> operators{
    {"input", 0, {}, rule::input, nullptr, polynomial},
    {"constant", 0, {}, rule::constant, [](const Call& c) {
      return Value(c.attributes.values.value()); }, polynomial},
    {"astype", 1, {}, rule::astype, [](const Call& c) {
      return ops::convert(c.context, c.operands[0], c.dtype); }, polynomial},

    {"add", 2, {}, rule::binary, run_binary<ops::add>, polynomial},
    {"subtract", 2, {}, rule::binary, run_binary<ops::subtract>, polynomial},
    {"multiply", 2, {}, rule::binary, run_binary<ops::multiply>, polynomial},
    {"maximum", 2, {}, rule::binary, run_binary<ops::maximum>},
    {"relu", 1, {}, rule::unary, [](const Call& c) { return ops::relu(c.context, c.operands[0]); }},
    {"matmul", 2, {}, rule::matmul, [](const Call& c) {
      return run_product(c, Bilinear::matmul()); }, polynomial},

    {"conv", 2, {"strides", "dilations", "pads_before", "pads_after", "groups"}, rule::conv,
     [](const Call& c) {
      const Attributes& a = c.attributes;
      return run_product(c, Bilinear::convolution(window_of(a), a.number("groups"))); }, polynomial},
    {"max_pool", 1, {"kernel", "strides", "dilations", "pads_before", "pads_after", "ceil_mode"},
     rule::max_pool, run_pool<ops::max_pool>},
    {"average_pool", 1,
     {"kernel", "strides", "dilations", "pads_before", "pads_after", "ceil_mode", "count_padding"},
     rule::average_pool, run_pool<ops::average_pool>},

    {"sum", 1, {"axes", "keep"}, rule::reduce, run_reduction<ops::sum>, polynomial},
    {"mean", 1, {"axes", "keep"}, rule::mean, run_reduction<ops::mean>},
    {"max", 1, {"axes", "keep"}, rule::reduce, run_reduction<ops::max>},
    {"argmax", 1, {"axes", "keep", "last"}, rule::argmax, [](const Call& c) {
      const Ties ties = c.attributes.number("last") == 1 ? Ties::last : Ties::first;
      return ops::argmax(c.context, c.operands[0], c.attributes.number("axes"), ties); }},

    {"reshape", 1, {}, rule::reshape, [](const Call& c) { return c.operands[0]; }, polynomial},
    {"transpose", 1, {"axes"}, rule::transpose, [](const Call& c) {
      return run_gather(c, source(c).transpose(c.attributes.list("axes"))); }, polynomial},
    {"broadcast_to", 1, {}, rule::broadcast_to, [](const Call& c) {
      return run_gather(c, source(c).broadcast_to(c.shape)); }, polynomial},
    {"concatenate", Operator::any_number, {"axis"}, rule::concatenate, [](const Call& c) {
      return ops::concatenate(c.context, c.operands, c.attributes.number("axis")); }, polynomial},
    {"slice", 1, {"axis", "start", "count", "step"}, rule::slice, [](const Call& c) {
      const Attributes& a = c.attributes;
      return run_gather(c, source(c).slice(a.number("axis"), a.number("start"), a.number("count"),
                                           a.number("step"))); }, polynomial},
    {"take", 1, {"axis", "indices"}, rule::take, [](const Call& c) {
      const Attributes& a = c.attributes;
      return run_gather(c, source(c).take(a.number("axis"), a.list("indices"))); }, polynomial},
    {"pad", 1, {"before", "after"}, rule::pad, [](const Call& c) {
      const Attributes& a = c.attributes;
      return run_gather(c, source(c).pad(a.list("before"), a.list("after"))); }, polynomial},
  };
  return operators;
}
// clang-format on

}  // namespace

const Shape& Attributes::list(std::string_view name) const {
  const auto found = lists.find(name);
  require(found != lists.end(), "the attribute {} is missing", name);
  return found->second;
}

std::int64_t Attributes::number(std::string_view name) const {
  require(list(name).size() == 1, "the attribute {} must be one number", name);
  return list(name)[0];
}

const Operator& operator_named(std::string_view name) {
  const auto found = std::ranges::find(table(), name, &Operator::name);
  require(found != table().end(), "this version has no operator {:?}; upgrade Tercet", name);
  return *found;
}

Type check(const Operator& op, std::span<const Type> operands, const Attributes& attributes,
           const Type& wanted) {
  require(op.operand_count == Operator::any_number ? !operands.empty()
                                                   : op.operand_count == std::ssize(operands),
          "{}: it does not take {} operand(s)", op.name, operands.size());
  for (const auto& [name, list] : attributes.lists) {
    require(std::ranges::count(op.attribute_names, name) == 1, "{}: it has no attribute {:?}",
            op.name, name);
  }
  for (const std::string_view name : op.attribute_names) attributes.list(name);
  require(attributes.values.has_value() == (op.name == "constant"),
          "{}: constants, and only they, have values", op.name);

  Type type = op.infer({op.name, operands, attributes, wanted});
  require(type.dims.size() <= highest_rank, "{}: a tensor has at most {} axes", op.name,
          highest_rank);
  element_count(at_batch(type.dims, 1));
  return type;
}

bool is_modular(const Program& program) {
  return std::ranges::all_of(program.instructions, [](const Instruction& instruction) {
    return instruction.op->is_polynomial && !is_floating(instruction.type.dtype);
  });
}

std::vector<int> count_uses(const Program& program) {
  std::vector<int> uses(program.instructions.size());
  for (const Instruction& instruction : program.instructions) {
    for (const int operand : instruction.operands) ++uses[operand];
  }
  for (const int result : program.results) ++uses[result];
  return uses;
}

}  // namespace tercet::plan
