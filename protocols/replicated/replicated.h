#pragma once

#include <memory>

#include "protocols/protocol.h"

namespace tercet::protocols {

/// Three holders with 2-of-3 shares, and no provider. Products need no preprocessing, and the third
/// holder deals for the other two's truncations and comparisons.
std::unique_ptr<Protocol> start_replicated(const Setup& setup);

}  // namespace tercet::protocols
