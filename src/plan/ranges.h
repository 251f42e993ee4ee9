#pragma once

#include <vector>

#include "plan/program.h"

// What a program's public facts say of the range and the precision that its values need.

namespace tercet::plan {

/// True of what a neural network's layers are made of: convolutions, and matrix products with more
/// than 16 columns, in single precision. Their values are known to be moderate, and are many.
bool is_layer(const Instruction& instruction);
bool has_layers(const Program& program);

/// True if 16 fractional bits are too few for it, whatever its data: it computes in double
/// precision or, without layers, has roots, quotients or tiny constants.
bool needs_fine_numbers(const Program& program);

/// For each instruction, whether its value is multiplied, divided or given to a root or a
/// logarithm, so that its small numbers matter however large others are.
std::vector<bool> find_factors(const Program& program);

/// For each instruction, whether its one reader can take it lifted: see ops/lifting.h.
std::vector<bool> find_liftable(const Program& program, int frac_bits);

/// For each instruction, whether it is a product, or a sum of such, that its one reader takes with
/// all its fractional bits. To keep its value would round it first.
std::vector<bool> find_unrounded(const Program& program);

}  // namespace tercet::plan
