#pragma once

#include <memory>

#include "protocols/protocol.h"

namespace tercet::protocols {

/// No privacy: the first holder receives every input and computes in the clear, with the rounding
/// of the other protocols. It works in a wider ring, and fails with `Failure::range` where they
/// would be silently wrong.
std::unique_ptr<Protocol> start_plain(const Setup& setup);

}  // namespace tercet::protocols
