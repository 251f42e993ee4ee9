#pragma once

#include <string_view>

// Targets for the files that users hand to the command.

namespace tercet::fuzz {

void parse_npz(std::string_view file);
void parse_picture(std::string_view file);
/// In a folder that has alice.key, session.toml and ages.csv.
void parse_worker_file(std::string_view text);

}  // namespace tercet::fuzz
