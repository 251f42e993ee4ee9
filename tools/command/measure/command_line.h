#pragma once

#include <CLI/App.hpp>

namespace tercet::command {

void add_cost(CLI::App& app);
void add_bench(CLI::App& app);

}  // namespace tercet::command
