#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "net/mesh.h"
#include "protocols/protocol.h"

namespace tercet::protocols {

/// What the layers above know of a protocol.
struct Module {
  std::string_view name;
  int fewest_holders;
  int most_holders;
  bool has_provider;
  /// False if it computes in the clear.
  bool is_private;
  /// The mesh has the holders first, then the provider, and must outlive the protocol.
  std::unique_ptr<Protocol> (*start)(net::Mesh& mesh, const Ring& ring);
};

std::span<const Module> modules();

/// Refuses an unknown name, and lists the known ones.
const Module& module_named(std::string_view name);

}  // namespace tercet::protocols
