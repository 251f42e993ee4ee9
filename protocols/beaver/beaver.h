#pragma once

#include <memory>

#include "protocols/protocol.h"

namespace tercet::protocols {

/// Additive shares among any number of holders, with a provider that only deals. Comparisons are
/// dealt tables and a tree of ANDs.
std::unique_ptr<Protocol> start_beaver(const Setup& setup);

}  // namespace tercet::protocols
