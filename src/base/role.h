#pragma once

#include <compare>

namespace tercet {

/// A role's place in its session. The holders come first, then the provider if there is one.
struct RoleId {
  int index = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 is the compiler's own
  friend auto operator<=>(const RoleId&, const RoleId&) = default;
};

}  // namespace tercet
