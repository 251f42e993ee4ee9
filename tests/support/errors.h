#pragma once

#include <gmock/gmock.h>

#include <string>

#include "tercet/error.h"

namespace tercet::testing {

/// Matches a callable that throws `Error` of the given kind, with `text` in its message.
inline auto Fails(Failure failure, const std::string& text) {
  return ::testing::Throws<Error>(
      ::testing::AllOf(::testing::Property("failure", &Error::failure, failure),
                       ::testing::Property("what", &Error::what, ::testing::HasSubstr(text))));
}

inline auto IsRefused(const std::string& text) { return Fails(Failure::refused, text); }

}  // namespace tercet::testing
