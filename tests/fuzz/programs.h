#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tercet::fuzz {

/// Reads bytes as choices of operators, operands and attributes, and runs what the shape rules and
/// a worker's limits let through. Mutations of a plan's text would seldom get that far.
void run_program(std::string_view choices);

std::vector<std::string> program_seeds();

}  // namespace tercet::fuzz
