#pragma once

#include <cstdint>

#include "base/role.h"
#include "crypto/stream.h"
#include "net/mesh.h"
#include "ring/ring_tensor.h"

// The two ways in which two roles come to have the same tensor: a message, or a common stream.

namespace tercet::provider {

/// Does not wait. `x` must not change afterwards.
void send(net::Mesh& mesh, RoleId to, const ring::RingTensor& x, std::uint64_t label = 0);

ring::RingTensor receive(net::Mesh& mesh, RoleId from, const ring::Ring& ring, const Shape& shape,
                         std::uint64_t label = 0);

/// Uniform elements.
ring::RingTensor draw(crypto::Stream& stream, const ring::Ring& ring, const Shape& shape);

}  // namespace tercet::provider
