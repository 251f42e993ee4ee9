#pragma once

#include <cstdint>

#include "plan/program.h"

namespace tercet::plan {

/// How many bytes of live tensors one chunk may have. A role's peak memory is a few times this.
constexpr std::int64_t default_chunk_bytes = std::int64_t{96} << 20;

/// True if each row of the batch is computed without the others, and inputs and results have their
/// rows on the first axis.
bool has_independent_rows(const Program& program);

/// How many rows to run at a time: `batch`, unless the rows are independent and too large together.
/// It depends on public facts alone, so every role finds the same.
std::int64_t chunk_rows(const Program& program, std::int64_t batch, std::size_t word_size,
                        std::int64_t chunk_bytes);

}  // namespace tercet::plan
