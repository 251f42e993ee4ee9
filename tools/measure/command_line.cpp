#include "measure/command_line.h"

namespace tercet::command {

void add_cost(CLI::App&) {}
void add_bench(CLI::App&) {}

}  // namespace tercet::command
