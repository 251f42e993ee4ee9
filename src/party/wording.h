#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tercet::party {

/// "alice", "alice and bob", "alice, bob and carol".
inline std::string in_words(const std::vector<std::string>& items) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 == items.size() ? " and " : ", ";
    text += items[i];
  }
  return text;
}

}  // namespace tercet::party
