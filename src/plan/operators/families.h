#pragma once

#include <array>
#include <vector>

#include "plan/operator.h"
#include "plan/operators/costs.h"
#include "plan/operators/examples.h"
#include "plan/operators/in_double.h"
#include "plan/operators/recording.h"
#include "plan/operators/shape_rules.h"

// Each family's file has its operators' entries, and the public functions that record them.

namespace tercet::plan {

std::vector<Operator> activation_operators();
std::vector<Operator> power_operators();
std::vector<Operator> row_operators();
std::vector<Operator> attention_operators();
std::vector<Operator> sampling_operators();
std::vector<Operator> arithmetic_operators();
std::vector<Operator> product_operators();
std::vector<Operator> comparison_operators();
std::vector<Operator> logical_operators();
std::vector<Operator> reducing_operators();
std::vector<Operator> pooling_operators();
std::vector<Operator> sorting_operators();
std::vector<Operator> look_up_operators();
std::vector<Operator> ranking_operators();
std::vector<Operator> tree_operators();
std::vector<Operator> noise_operators();
std::vector<Operator> checking_operators();
std::vector<Operator> moving_operators();

/// In the order of the manual.
inline constexpr std::array families{
    activation_operators, power_operators,      row_operators,     attention_operators,
    sampling_operators,   arithmetic_operators, product_operators, comparison_operators,
    logical_operators,    reducing_operators,   pooling_operators, sorting_operators,
    look_up_operators,    ranking_operators,    tree_operators,    noise_operators,
    checking_operators,   moving_operators};

template <auto Function, auto... Choices>
ops::Value run_unary(const Call& call) {
  return Function(call.context, call.operands[0], Choices...);
}

template <auto Function>
ops::Value run_binary(const Call& call) {
  return Function(call.context, call.operands[0], call.operands[1]);
}

using Result = Range::Result;

inline Range exact(Result result) { return {"Any", {}, result}; }

/// For an operator that compares its operands.
inline Range compares(Result result) { return {"Any", {}, result, Range::MaxAbs::applies}; }

}  // namespace tercet::plan
