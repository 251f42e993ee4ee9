#pragma once

#include <fmt/core.h>

#include <utility>

#include "tercet/error.h"

namespace tercet {

template <class... Args>
[[noreturn]] void fail(Failure failure, fmt::format_string<Args...> text, Args&&... args) {
  throw Error(failure, fmt::format(text, std::forward<Args>(args)...));
}

/// Refuses what a user gave. The message names the operation, the public facts and the mend.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) {
  fail(Failure::refused, text, std::forward<Args>(args)...);
}

template <class... Args>
void require(bool condition, fmt::format_string<Args...> text, Args&&... args) {
  if (!condition) refuse(text, std::forward<Args>(args)...);
}

/// Checks what only a fault in Tercet can break. It stays on in release builds.
inline void ensure(bool condition, const char* what) {
  if (!condition) fail(Failure::other, "internal error: {}", what);
}

}  // namespace tercet
