#pragma once

#include <memory>

#include "protocols/protocol.h"
#include "protocols/spdz2k/keys.h"

namespace tercet::protocols::spdz2k {

/// Only a test of how often cheats pass has a use for shorter keys.
std::unique_ptr<Protocol> start(const Setup& setup, KeyBits sizes);

}  // namespace tercet::protocols::spdz2k
