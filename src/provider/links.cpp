#include "provider/links.h"

#include <array>

#include "base/require.h"
#include "base/shapes.h"
#include "ring/kernels.h"
#include "ring/packing.h"

namespace tercet::provider {

using ring::Ring;
using ring::RingTensor;

RingTensor Source::draw(const Ring& ring, const Shape& shape) {
  if (!stream_) return RingTensor::blank(ring, shape);
  RingTensor x(ring, shape);
  crypto::Stream& stream = *stream_;
  kernels_for(ring).draw(ring, x.data(), x.size(),
                         [&](std::span<std::byte> bytes) { stream.fill(bytes); });
  return x;
}

Source Source::derive() {
  if (!stream_) return {};
  std::array<std::byte, crypto::Key::size> key{};
  stream_->fill(key);
  return Source(crypto::Key(key));
}

std::vector<ring::Tile> messages_of(const RingTensor& x) {
  constexpr std::int64_t message_bytes = 256 << 10;
  return ring::tiles_of(x.size(), message_bytes / static_cast<std::int64_t>(x.ring().word_size()));
}

Links Links::sizes_only(net::Mesh& mesh, std::function<void(RoleId, Envelope)> on_receive) {
  Links links(mesh);
  links.sizes_only_ = true;
  links.on_receive_ = std::move(on_receive);
  return links;
}

Links Links::one_step_at_a_time() const {
  Links links = *this;
  links.fibers_ = nullptr;
  return links;
}

void Links::send(std::span<const RoleId> to, const RingTensor& x, std::uint64_t label) const {
  const Buffer message =
      sizes_only_ ? Buffer::sizes_only(packed_size(x.ring(), x.size())) : pack(x);
  for (const RoleId role : to) mesh_->send(role, message, label != 0 ? label : fiber_number());
}

RingTensor Links::receive(RoleId from, const Ring& ring, const Shape& shape,
                          std::uint64_t label) const {
  const Buffer message = mesh_->receive(from, packed_size(ring, element_count(shape)),
                                        label != 0 ? label : fiber_number());
  if (on_receive_) on_receive_(from, {message.size(), label});
  return sizes_only_ ? RingTensor::blank(ring, shape) : unpack(message, ring, shape);
}

crypto::Key Links::common_key(RoleId peer, std::string_view purpose) const {
  return mesh_->common_key(peer, fmt::format("{}/{}", scope_, purpose));
}

Source Links::common_source(RoleId peer, std::string_view purpose) const {
  return sizes_only_ ? Source() : Source(common_key(peer, purpose));
}

}  // namespace tercet::provider
