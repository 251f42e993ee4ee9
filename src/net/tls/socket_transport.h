#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "net/tls/link.h"
#include "net/transport.h"

namespace tercet::net {

/// Asked from any thread, once in each keep-alive interval. An error that it gives counts as this
/// role's failure.
using Interruption = std::function<std::optional<Error>()>;

/// Runs `links`, which are in the order of the roles, with null in this role's place. On leaving,
/// the role waits for up to `timeout` for a peer to take more of its data.
std::unique_ptr<Transport> make_socket_transport(std::vector<std::unique_ptr<Link>> links,
                                                 std::chrono::milliseconds timeout,
                                                 Interruption interruption = {});

}  // namespace tercet::net
