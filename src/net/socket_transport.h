#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "net/link.h"
#include "net/transport.h"

namespace tercet::net {

/// Asked from any thread, at every pulse. An error that it gives counts as this role's failure.
using Interruption = std::function<std::optional<Error>()>;

/// Runs `links`, which are in the order of the roles, with null in this role's place. On leaving,
/// the role waits for up to `patience` for a peer to take more of its data.
std::unique_ptr<Transport> make_socket_transport(std::vector<std::unique_ptr<Link>> links,
                                                 std::chrono::milliseconds patience,
                                                 Interruption interruption = {});

}  // namespace tercet::net
