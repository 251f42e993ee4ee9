#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "net/connect/listener.h"

namespace tercet::net {

struct HttpResponse {
  unsigned status;
  std::string_view content_type;
  std::string body;
};

using HttpHandler = std::function<HttpResponse(std::string_view method, std::string_view path)>;

/// Answers one request on each connection, in plain HTTP, until `stop`. It closes a connection
/// whose header is malformed, passes 8 KiB or takes five seconds, and the oldest once over 32 are
/// open. It reads no body, and throws what `handler` does.
void serve_http(Listener listener, const HttpHandler& handler, const std::stop_token& stop);

}  // namespace tercet::net
