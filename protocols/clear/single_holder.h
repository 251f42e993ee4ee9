#pragma once

#include <memory>

#include "protocols/protocol.h"

namespace tercet::protocols {

/// One role computing on its own clear values, with the arithmetic of shares. Unlike `plain` it
/// never fails and never looks at a value, since whoever drives it may not be allowed to see any.
/// `ring` is a power of two.
std::unique_ptr<Protocol> start_single_holder(const Ring& ring);

}  // namespace tercet::protocols
