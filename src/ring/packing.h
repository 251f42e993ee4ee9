#pragma once

#include <cstddef>
#include <cstdint>

#include "base/buffer.h"
#include "ring/ring_tensor.h"

// The wire form of a tensor: each element's `width` bits, least significant first, with no gaps.

namespace tercet::ring {

std::size_t packed_size(const Ring& ring, std::int64_t count);

/// Shares the tensor's memory if its elements fill their words.
Buffer pack(const RingTensor& x);
/// Any bytes of the right size are safe to unpack and to compute with.
RingTensor unpack(const Buffer& bytes, const Ring& ring, const Shape& shape);

/// Copies little-endian words to words of another size, cutting them or filling them with zeros.
void resize_words(std::byte* target, std::size_t target_size, const std::byte* source,
                  std::size_t source_size, std::int64_t count);

}  // namespace tercet::ring
