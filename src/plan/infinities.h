#pragma once

#include <optional>
#include <string_view>

#include "plan/graph.h"

// A constant may be infinite while it is being recorded, but no plan holds one. It serves as a
// bound, or to make another constant.

namespace tercet::plan {

/// Which infinities an operation can do without.
enum class OpenEnds { low, high, both };

/// `bound`, with the last double, which is beyond every ring, in the place of those infinities.
Tensor closed(const Tensor& bound, OpenEnds ends);

/// The constant that `node` makes of constants, if one of them is infinite. Refuses any other use
/// of an infinite constant.
std::optional<Tensor> fold_infinite(const Node& node);

/// Refuses a constant that is infinite. `what` starts the message.
void require_finite(const Node& node, std::string_view what);

}  // namespace tercet::plan
