#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace tercet::net {

/// Makes text from outside safe for a terminal or a log: at most `most` bytes of valid UTF-8 on one
/// line, with no control characters.
std::string printable(std::string_view text, std::size_t most);

/// A system's message in the middle of a sentence: "connection refused".
std::string as_clause(std::string message);

/// "30 s", "0.25 s".
std::string in_seconds(std::chrono::milliseconds duration);

}  // namespace tercet::net
