#include <fmt/format.h>

#include <algorithm>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ops/arithmetic.h"
#include "ops/comparison.h"
#include "ops/curves.h"
#include "ops/division.h"
#include "ops/factors.h"
#include "ops/logic.h"
#include "ops/look_up.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "ops/powers.h"
#include "ops/rounding.h"
#include "ops/sorting.h"
#include "plan/program.h"
#include "plan/shape_rules.h"

namespace tercet::plan {
namespace {

using ops::Curve;
using ops::Value;
using ring::Bilinear;

constexpr std::size_t highest_rank = 32;

template <auto Function, auto... Choices>
Value run_unary(const Call& call) {
  return Function(call.context, call.operands[0], Choices...);
}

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

template <auto Function>
Value run_rows(const Call& call) {
  return Function(call.context, call.operands[0], call.attributes.list("axis"));
}

template <auto Function>
Value run_sorted(const Call& call) {
  const Attributes& attributes = call.attributes;
  return Function(call.context, call.operands[0], attributes.number("axis"),
                  attributes.number("count"),
                  attributes.number("descending") == 1 ? Order::descending : Order::ascending);
}

Value run_argmax(const Call& call, const Value& x) {
  const Ties ties = call.attributes.number("last") == 1 ? Ties::last : Ties::first;
  return ops::argmax(call.context, x, call.attributes.number("axes"), ties);
}

Value run_layer_norm(const Call& call) {
  const Value& epsilon = call.operands[1];
  const double number =
      epsilon.is_public() ? epsilon.clear().astype(DType::float64).to_vector<double>()[0] : -1;
  require(number >= 0, "layer_norm: epsilon must be a public constant that is not negative");
  return ops::layer_norm(call.context, call.operands[0], call.attributes.list("axes"), number);
}

Value run_product(const Call& call, const Bilinear& operation) {
  return ops::product(call.context, operation, call.operands[0], call.operands[1]);
}

/// Only `fuse_transposes` gives it that attribute.
Value run_matmul(const Call& call) {
  if (!call.attributes.lists.contains("transposed")) return run_product(call, Bilinear::matmul());
  const Shape& sides = call.attributes.list("transposed");
  return run_product(call, Bilinear::matmul({sides[0] == 1, sides[1] == 1}));
}

Gather source(const Call& call) { return Gather(call.operands[0].shape()); }

Value run_gather(const Call& call, const Gather& gather) {
  return ops::gather(call.context, call.operands[0], gather);
}

constexpr Traits polynomial{.is_polynomial = true};
constexpr Traits compares{.compares = true}, activation{.scratch = 7, .compares = true};
constexpr Traits spline{.scratch = 7}, long_spline{.scratch = 13}, octaves{.scratch = 28};

// clang-format off
const std::vector<Operator>& table() {
  static const std::vector<Operator> rows{
    {"input", 0, {}, rule::input, nullptr, polynomial},
    {"constant", 0, {}, rule::constant, [](const Call& c) {
      return Value(c.attributes.values.value()); }, polynomial},
    {"astype", 1, {}, rule::astype, [](const Call& c) {
      return ops::convert(c.context, c.operands[0], c.dtype); }, polynomial},
    {"cast", 1, {}, rule::cast, [](const Call& c) {
      return ops::cast(c.context, c.operands[0], c.operand_dtype, c.dtype); }},

    {"add", 2, {}, rule::binary, run_binary<ops::add_over>, polynomial},
    {"subtract", 2, {}, rule::binary, run_binary<ops::subtract>, polynomial},
    {"multiply", 2, {}, rule::binary, run_binary<ops::multiply>, polynomial},
    {"scale", 2, {}, rule::scale, run_binary<ops::scale>, {.scratch = 2}},
    {"matmul", 2, {}, rule::matmul, run_matmul, polynomial},

    {"maximum", 2, {}, rule::binary, run_binary<ops::maximum>, compares},
    {"minimum", 2, {}, rule::binary, run_binary<ops::minimum>, compares},
    {"relu", 1, {}, rule::unary, run_unary<ops::relu>, compares},
    {"abs", 1, {}, rule::unary, run_unary<ops::abs>, compares},
    {"sign", 1, {}, rule::unary, run_unary<ops::sign>, compares},
    {"floor", 1, {}, rule::real_unary, run_unary<ops::floor>},
    {"less", 2, {}, rule::comparison, run_binary<ops::less>, compares},
    {"less_equal", 2, {}, rule::comparison, run_binary<ops::less_equal>, compares},
    {"equal", 2, {}, rule::comparison, run_binary<ops::equal>, compares},
    {"logical_not", 1, {}, rule::logical, run_unary<ops::logical_not>, polynomial},
    {"logical_and", 2, {}, rule::logical, run_binary<ops::logical_and>, polynomial},
    {"logical_xor", 2, {}, rule::logical, run_binary<ops::logical_xor>, polynomial},
    {"where", 3, {}, rule::where, [](const Call& c) {
      return ops::where(c.context, c.operands[0], c.operands[1], c.operands[2]); }, polynomial},

    {"divide", 2, {}, rule::real_binary, run_binary<ops::divide>, octaves},
    {"trunc_divide", 2, {}, rule::whole_binary, run_binary<ops::trunc_divide>, octaves},
    {"pow", 2, {}, rule::real_binary, run_binary<ops::pow>, octaves},
    {"reciprocal", 1, {}, rule::real_unary, run_unary<ops::reciprocal>, octaves},
    {"sqrt", 1, {}, rule::real_unary, run_unary<ops::sqrt>, octaves},
    {"rsqrt", 1, {}, rule::real_unary, run_unary<ops::rsqrt>, octaves},
    {"exp", 1, {}, rule::real_unary, run_unary<ops::exp>, long_spline},
    {"log", 1, {}, rule::real_unary, run_unary<ops::log>, octaves},
    {"sin", 1, {}, rule::real_unary, run_unary<ops::wave, Curve::sin>, spline},
    {"cos", 1, {}, rule::real_unary, run_unary<ops::wave, Curve::cos>, spline},
    {"sigmoid", 1, {}, rule::real_unary, run_unary<ops::activation, Curve::sigmoid>, activation},
    {"tanh", 1, {}, rule::real_unary, run_unary<ops::activation, Curve::tanh>, activation},
    {"erf", 1, {}, rule::real_unary, run_unary<ops::activation, Curve::erf>, activation},
    {"gelu", 1, {}, rule::real_unary, run_unary<ops::activation, Curve::gelu>, activation},
    {"gelu_tanh", 1, {}, rule::real_unary, run_unary<ops::activation, Curve::gelu_tanh>,
     activation},
    {"silu", 1, {}, rule::real_unary, run_unary<ops::activation, Curve::silu>, activation},
    {"softplus", 1, {}, rule::real_unary, run_unary<ops::activation, Curve::softplus>, activation},
    {"softmax", 1, {"axis"}, rule::real_along_axis, run_rows<ops::softmax>, spline},
    {"log_softmax", 1, {"axis"}, rule::real_along_axis, run_rows<ops::log_softmax>, spline},
    {"layer_norm", 2, {"axes"}, rule::layer_norm, run_layer_norm},

    {"conv", 2, {"strides", "dilations", "pads_before", "pads_after", "groups"}, rule::conv,
     [](const Call& c) {
      const Attributes& a = c.attributes;
      return run_product(c, Bilinear::convolution(window_of(a), a.number("groups"))); },
     polynomial},
    {"max_pool", 1, {"kernel", "strides", "dilations", "pads_before", "pads_after", "ceil_mode"},
     rule::max_pool, run_pool<ops::max_pool>, compares},
    {"average_pool", 1,
     {"kernel", "strides", "dilations", "pads_before", "pads_after", "ceil_mode", "count_padding"},
     rule::average_pool, run_pool<ops::average_pool>},

    {"sum", 1, {"axes", "keep"}, rule::reduce, run_reduction<ops::sum>, polynomial},
    {"mean", 1, {"axes", "keep"}, rule::mean, run_reduction<ops::mean>},
    {"max", 1, {"axes", "keep"}, rule::reduce, run_reduction<ops::max>, compares},
    {"argmax", 1, {"axes", "keep", "last"}, rule::argmax, [](const Call& c) {
      return run_argmax(c, c.operands[0]); }, compares},
    {"min", 1, {"axes", "keep"}, rule::reduce, run_reduction<ops::min>, compares},
    {"argmin", 1, {"axes", "keep", "last"}, rule::argmax, [](const Call& c) {
      return run_argmax(c, ops::reversed(c.context, c.operands[0])); }, compares},
    {"cumsum", 1, {"axis"}, rule::along_axis, [](const Call& c) {
      return ops::cumsum(c.context, c.operands[0], c.attributes.number("axis")); }, polynomial},
    {"sort", 1, {"axis", "count", "descending"}, rule::sort, run_sorted<ops::sort>, compares},
    {"argsort", 1, {"axis", "count", "descending"}, rule::argsort, run_sorted<ops::argsort>,
     compares},
    {"look_up", 2, {}, rule::look_up, run_binary<ops::look_up>},
    {"one_hot", 1, {"classes"}, rule::one_hot, [](const Call& c) {
      return ops::one_hot(c.context, c.operands[0], c.attributes.number("classes")); }},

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
  return rows;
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

std::span<const Operator> operators() { return table(); }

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
    return instruction.op->traits.is_polynomial && !is_floating(instruction.type.dtype);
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
