#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "net/link.h"
#include "net/transport.h"

namespace tercet::net {

/// Runs `links`, which are in the order of the roles, with null in this role's place. On leaving,
/// the role waits for up to `patience` for a peer to take more of its data.
std::unique_ptr<Transport> make_socket_transport(std::vector<std::unique_ptr<Link>> links,
                                                 std::chrono::milliseconds patience);

}  // namespace tercet::net
