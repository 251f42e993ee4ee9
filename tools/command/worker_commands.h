#pragma once

#include <CLI/CLI.hpp>

namespace tercet::command {

/// Adds the subcommands for workers and their clients.
void add_worker_commands(CLI::App& app);

}  // namespace tercet::command
