#pragma once

#include <memory>

#include "protocols/protocol.h"

namespace tercet::protocols {

/// Two holders and a provider that only deals. Comparison, equality and look-up are distributed
/// point functions: one opening, and large keys.
std::unique_ptr<Protocol> start_fss(const Setup& setup);

}  // namespace tercet::protocols
