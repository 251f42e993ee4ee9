#pragma once

#include "protocols/common/tags.h"
#include "protocols/common/truncation.h"

// What two holders can do without opening a value. If a number from -1 to 2^(m-1) - 1 is the sum of
// two shares modulo 2^m, they wrap exactly if either has its top bit set. One dealt product gives
// shares of that, and each holder does the rest alone.

namespace tercet::protocols {

/// x / 2^bits modulo the size of `narrow`, rounded up or down without bias. No communication.
RingTensor shift_alone(const Team& team, const RingTensor& share, int bits, const Ring& narrow);

/// The same in the whole ring. Needs -2^(k-2) <= x < 2^(k-2). One round, and `bits` + 2 bits.
RingTensor divide_between_two(const Team& team, const RingTensor& share, int bits);

/// max(y, 0) for that quotient, where `bits` may be 0. It has `width` bits, and is opened under a
/// mask with one more, if the ring leaves it that. One round, and those of a comparison.
Rectified relu_between_two(const Team& team, const RingTensor& share, int bits, int width);

/// x in the larger ring `wide`. Needs -2^(k-2) <= x < 2^(k-2). One round.
RingTensor extend_between_two(const Team& team, const RingTensor& share, const Ring& wide);

/// `Protocol::test_width`. One round, and a bit for each that is above the width.
Tag test_between_two(const Team& team, Tags& tags, const RingTensor& share, int width);

}  // namespace tercet::protocols
