#pragma once

#include <memory>

#include "protocols/protocol.h"

namespace tercet::protocols {

/// Follows shapes alone, with no data and no other role. Running a plan on it first brings out
/// whatever the operators would refuse, before any secret is shared.
std::unique_ptr<Protocol> start_shapes_only(const Ring& ring);

}  // namespace tercet::protocols
