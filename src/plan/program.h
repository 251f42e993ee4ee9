#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/value.h"
#include "tercet/array.h"
#include "tercet/shape.h"

namespace tercet::plan {

struct Type {
  DType dtype = DType::float32;
  Dims dims;

  friend bool operator==(const Type&, const Type&) = default;
};

/// An operator's public parameters, with axes counted from the front and no defaults left out.
struct Attributes {
  std::map<std::string, Shape, std::less<>> lists = {};
  /// Of a constant.
  std::optional<Array> values = std::nullopt;

  const Shape& list(std::string_view name) const;
  std::int64_t number(std::string_view name) const;
};

/// What an operator's shape rule is given. It may come from a file, so the rule checks everything.
struct Request {
  std::string_view name;
  std::span<const Type> operands;
  const Attributes& attributes;
  /// The result's type, for the operators that are told it: input, reshape and the like.
  const Type& wanted;
};

/// What an operator's implementation is given.
struct Call {
  const ops::Context& context;
  /// The evaluator drops these copies after the call.
  std::span<const ops::Value> operands;
  const Attributes& attributes;
  /// Of the first operand, and of the result.
  DType operand_dtype, dtype;
  Shape shape;
};

struct Traits {
  /// On integers it is a polynomial, and so is exact modulo anything.
  bool is_polynomial = false;
  /// The memory that it needs while it runs, as a multiple of what a ReLU of its result needs.
  int scratch = 0;
  /// `Settings::max_abs` speaks of its operands.
  bool compares = false;
};

struct Operator {
  static constexpr int any_number = -1;

  std::string_view name;
  int operand_count;
  std::vector<std::string_view> attribute_names;
  Type (*infer)(const Request&);
  /// The evaluator reshapes the result to `Call::shape`.
  ops::Value (*run)(const Call&);
  Traits traits = {};
};

std::span<const Operator> operators();

/// Refuses an unknown name.
const Operator& operator_named(std::string_view name);

/// The result's type. Refuses operands and attributes that do not suit the operator.
Type check(const Operator& op, std::span<const Type> operands, const Attributes& attributes,
           const Type& wanted);

struct Instruction {
  const Operator* op;
  /// Indices of earlier instructions.
  std::vector<int> operands;
  Attributes attributes;
  Type type;

  bool is(std::string_view name) const { return op->name == name; }
};

/// The instructions of a plan. The first `input_count` are its inputs.
struct Program {
  std::vector<Instruction> instructions;
  int input_count = 0;
  std::vector<int> results;
};

/// True if it has only sums, products and moves of integers.
bool is_modular(const Program& program);

/// How often each instruction's value is an operand or a result.
std::vector<int> count_uses(const Program& program);

}  // namespace tercet::plan
