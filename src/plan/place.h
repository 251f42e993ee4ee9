#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/role.h"

namespace tercet::plan {

/// Where a session's tensor is: a bit for each holder that has it in the clear, and computes on it
/// alone.
using Place = std::uint32_t;
constexpr Place on_shares = 0;

constexpr Place place_of(RoleId holder) { return Place{1} << holder.index; }
bool is_at(Place place, RoleId role);
/// Needs a place that is not `on_shares`.
RoleId first_holder(Place place);
std::vector<std::string> holders_at(Place place, std::span<const std::string> holders);

/// Where an operation on both can run. Refuses tensors that no holder has together.
Place common_place(Place x, Place y, std::span<const std::string> holders,
                   std::string_view operation);

}  // namespace tercet::plan
