#include "provider/transfer.h"

#include "base/shapes.h"
#include "ring/kernels.h"
#include "ring/packing.h"

namespace tercet::provider {

using ring::Ring;
using ring::RingTensor;

void send(net::Mesh& mesh, RoleId to, const RingTensor& x, std::uint64_t label) {
  mesh.send(to, pack(x), label);
}

RingTensor receive(net::Mesh& mesh, RoleId from, const Ring& ring, const Shape& shape,
                   std::uint64_t label) {
  return unpack(mesh.receive(from, packed_size(ring, element_count(shape)), label), ring, shape);
}

RingTensor draw(crypto::Stream& stream, const Ring& ring, const Shape& shape) {
  RingTensor x(ring, shape);
  stream.fill(x.buffer().span());
  kernels_for(ring).reduce(ring, x.data(), x.size());
  return x;
}

}  // namespace tercet::provider
