#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fibers.h"
#include "base/role.h"
#include "crypto/stream.h"
#include "net/mesh.h"
#include "ring/ring_tensor.h"

// The two ways in which two roles come to have the same tensor: a message, or a common stream.

namespace tercet::provider {

/// Uniform tensors from one key. Without a key, they are blank.
class Source {
 public:
  Source() = default;
  explicit Source(crypto::Key key) : stream_(std::move(key)) {}

  ring::RingTensor draw(const ring::Ring& ring, const Shape& shape);
  /// An independent source, whose key is drawn from this one.
  Source derive();

 private:
  std::optional<crypto::Stream> stream_;
};

/// A message's size and label: all that its receiver knows beforehand.
struct Envelope {
  std::size_t size;
  std::uint64_t label;
};

/// The parts in which to send a large tensor, so that each is handled while it is in the cache.
std::vector<ring::Tile> messages_of(const ring::RingTensor& x);

/// Tensors over a mesh. Copies use the same mesh and the same fibers.
class Links {
 public:
  /// Each protocol that is started on a mesh needs a `scope` of its own, so that its keys are new.
  explicit Links(net::Mesh& mesh, std::string scope = "")
      : mesh_(&mesh), scope_(std::move(scope)) {}

  /// Links on which every tensor is blank and every message is only a size, so that the protocols'
  /// own code gives their rounds and bytes without data. `mesh` must be in memory.
  static Links sizes_only(net::Mesh& mesh,
                          std::function<void(RoleId from, Envelope)> on_receive = {});

  /// The same links without fibers, so that each step's rounds and bytes are its own. All roles
  /// must choose alike.
  Links one_step_at_a_time() const;

  RoleId self() const { return mesh_->self(); }
  bool is_sizes_only() const { return sizes_only_; }

  /// Null if steps run one at a time.
  Fibers* fibers() const { return fibers_.get(); }
  int fiber_number() const { return fibers_ ? fibers_->number() : 0; }
  /// Every role calls it between the sends of a round and its receives, whether or not it takes
  /// part, and other fibers then send theirs. A dealer's messages are instead received in the turn
  /// in which they are sent. Either way, each link is read in the order in which it was written.
  void next_round() const {
    if (fibers_) fibers_->next_round();
  }

  /// Without a `label`, a message has the number of its fiber. Does not wait. `x` must not change
  /// afterwards.
  void send(std::span<const RoleId> to, const ring::RingTensor& x, std::uint64_t label = 0) const;
  void send(RoleId to, const ring::RingTensor& x) const { send({&to, 1}, x); }
  void wait_for_room(RoleId to) const { mesh_->wait_for_room(to); }

  ring::RingTensor receive(RoleId from, const ring::Ring& ring, const Shape& shape,
                           std::uint64_t label = 0) const;

  /// Each purpose can be asked for once, as a key or as a source.
  crypto::Key common_key(RoleId peer, std::string_view purpose) const;
  Source common_source(RoleId peer, std::string_view purpose) const;

 private:
  net::Mesh* mesh_;
  std::string scope_;
  std::shared_ptr<Fibers> fibers_ = std::make_shared<Fibers>();
  bool sizes_only_ = false;
  std::function<void(RoleId, Envelope)> on_receive_;
};

}  // namespace tercet::provider
