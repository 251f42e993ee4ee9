#pragma once

#include <memory>

#include "net/mesh.h"
#include "protocols/common/masked.h"
#include "protocols/protocol.h"

namespace tercet::protocols {

/// Additive shares among all roles of `mesh` but the last, which deals. It is a whole protocol
/// once it is told how to compare.
std::unique_ptr<Protocol> start_additive(net::Mesh& mesh, const Ring& ring,
                                         std::unique_ptr<Comparator> comparator);

}  // namespace tercet::protocols
