#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "tables/relation.h"

namespace tercet::tables {

/// A table of one column, or a literal.
using Argument = std::variant<Relation, ClearColumn>;

/// With no column among the arguments, the result is a scalar.
Relation formula(StepId step, std::string_view function, const std::vector<Argument>& arguments);

/// For a query's description: how `function` is written between two operands, or else nothing.
std::string_view symbol_of(std::string_view function);

/// Beyond this, a step on a column might fail the guard even in the wide range.
constexpr double largest_safe_size = 0x1p80;

}  // namespace tercet::tables
