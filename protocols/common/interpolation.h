#pragma once

#include "protocols/common/masked.h"
#include "protocols/protocol.h"

// Two holders read a public table at a secret place, in two rounds and with no comparison.

namespace tercet::protocols {

/// `Protocol::columns`.
RingTensor columns_between_two(const Team& team, const RingTensor& share, const RingTensor& table);

/// `Protocol::interpolate`.
RingTensor interpolate_between_two(const Team& team, const RingTensor& share, const Grid& grid,
                                   const Ring& ring);

}  // namespace tercet::protocols
