#include "plan/place.h"

#include <fmt/format.h>

#include <bit>
#include <limits>

#include "base/require.h"

namespace tercet::plan {

bool is_at(Place place, RoleId role) {
  return role.index < std::numeric_limits<Place>::digits && (place & place_of(role)) != 0;
}

RoleId first_holder(Place place) { return {std::countr_zero(place)}; }

std::vector<std::string> holders_at(Place place, std::span<const std::string> holders) {
  std::vector<std::string> names;
  for (RoleId role; role.index < std::ssize(holders); ++role.index) {
    if (is_at(place, role)) names.push_back(holders[role.index]);
  }
  return names;
}

Place common_place(Place x, Place y, std::span<const std::string> holders,
                   std::string_view operation) {
  if (x == y || (x & y) != 0) return x & y;
  const auto where = [&](Place place) {
    return place == on_shares
               ? "on shares"
               : fmt::format("private to {}", fmt::join(holders_at(place, holders), " and "));
  };
  refuse("{}: one tensor is {}, and another is {}; `share` what is private first{}", operation,
         where(x), where(y),
         x == on_shares || y == on_shares ? "" : ", or `move` one to the other");
}

}  // namespace tercet::plan
