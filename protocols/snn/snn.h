#pragma once

#include <memory>

#include "protocols/protocol.h"

namespace tercet::protocols {

/// Two holders and a helper, who deals like a provider and also takes part in each comparison:
/// SecureNN's PrivateCompare, fully blinded.
std::unique_ptr<Protocol> start_snn(const Setup& setup);

}  // namespace tercet::protocols
