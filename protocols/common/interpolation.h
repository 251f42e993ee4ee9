#pragma once

#include "protocols/common/masked.h"
#include "protocols/protocol.h"

namespace tercet::protocols {

/// `Protocol::interpolate`, for two holders. Two rounds, and no comparison.
RingTensor interpolate_between_two(const Team& team, const RingTensor& share, const Grid& grid,
                                   const Ring& ring);

}  // namespace tercet::protocols
