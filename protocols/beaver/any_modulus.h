#pragma once

#include <memory>

#include "protocols/protocol.h"

namespace tercet::protocols {

/// `beaver` modulo a number that is not a power of two.
std::unique_ptr<Protocol> start_beaver_modulo(const Setup& setup);

}  // namespace tercet::protocols
