#pragma once

#include <string_view>

// The files of tools/demo, as they were when the command was built.

namespace tercet::command {

std::string_view demo_model();
std::string_view demo_images();
std::string_view demo_labels();

}  // namespace tercet::command
