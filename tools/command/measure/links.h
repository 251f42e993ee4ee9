#pragma once

#include <string>

#include "net/shaping.h"

namespace tercet::measure {

struct Link {
  std::string name;
  net::LinkShape shape;
};

/// "loopback", "lan" or "wan". Refuses any other name.
Link link_named(const std::string& name);

/// "wan (100 Mbit/s, 40 ms round trip)".
std::string describe(const Link& link);

}  // namespace tercet::measure
