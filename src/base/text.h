#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tercet {

/// Makes text from outside safe for a terminal or a log: at most `most` bytes of valid UTF-8 on one
/// line, with no control characters.
std::string printable(std::string_view text, std::size_t most);

/// A system's message in the middle of a sentence: "connection refused".
std::string as_clause(std::string message);

/// "30 s", "0.25 s".
std::string in_seconds(std::chrono::milliseconds duration);

/// "alice", "alice and bob", "alice, bob and carol".
std::string in_words(const std::vector<std::string>& items);

/// Of ASCII's letters, whatever the locale.
std::string lower_case(std::string_view text);

/// Without the spaces and tabs around it.
std::string_view trimmed(std::string_view text);

}  // namespace tercet
