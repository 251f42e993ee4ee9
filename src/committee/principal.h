#pragma once

#include <string>
#include <tuple>

namespace tercet::committee {

/// A worker or a client. The key is who it is; the name is for people.
struct Principal {
  std::string name;
  std::string key;

  static auto fields(auto& x) { return std::tie(x.name, x.key); }
};

}  // namespace tercet::committee
