#pragma once

#include <cstddef>
#include <string>

#include "base/buffer.h"
#include "base/role.h"
#include "crypto/key.h"
#include "net/frame.h"
#include "tercet/error.h"

namespace tercet::net {

/// `wait_for_room` returns once no more bytes than this are queued for the peer.
constexpr std::size_t most_queued = std::size_t{4} << 20;

/// The longest account of a failure that one role gives another.
constexpr std::size_t longest_reason = 2000;

/// Carries one role's frames for its `Mesh`.
///
/// What has arrived can still be read after a failure. A call that would have to wait throws the
/// first failure that this role knows of, whichever role it concerns. The destructor passes that
/// failure on, or else delivers what is queued and says that this role has left.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Never waits. Frames for a peer that is gone are dropped.
  virtual void send(RoleId to, const Header& header, Buffer payload) = 0;
  /// Throws a known failure even if there is room.
  virtual void wait_for_room(RoleId to) = 0;

  /// The header of the next message or barrier signal, which stays in place.
  virtual Header peek(RoleId from) = 0;
  /// Removes the frame that `peek` showed. It allocates the header's size, so check that first.
  virtual Buffer take(RoleId from) = 0;

  /// Makes the peers throw `error`, or an earlier failure if there is one, and ends the links.
  virtual void stop(const Error& error) = 0;

  /// What this role and `peer` alone know.
  virtual const crypto::Key& secret(RoleId peer) const = 0;
};

inline Error left_early(const std::string& name) {
  return {Failure::peer, name + " left while another role still waited for it"};
}

}  // namespace tercet::net
