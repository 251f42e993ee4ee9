#include "protocols/spdz2k/inputs.h"

#include <utility>

#include "base/shapes.h"
#include "protocols/spdz2k/arithmetic.h"
#include "protocols/spdz2k/comparison.h"
#include "protocols/spdz2k/seeds.h"
#include "ring/packing.h"

namespace tercet::protocols::spdz2k {
namespace {

/// An input of w bits is moved to start at 0, and masked modulo 2^w. It is then d - r + 2^w·wrap.
/// If the holders find the wrap themselves, that is within its bounds whatever d is. For loose
/// bounds the owner says it, as one more masked bit, and a lie moves the input by 2^w.
class BoundedInput {
 public:
  BoundedInput(Scheme& scheme, const Input& input)
      : scheme_(scheme),
        owner_(input.owner),
        ring_(input.value.ring()),
        bounds_(input.bounds.value_or(Bounds{ring_.width()})),
        offset_(bounds_.is_signed ? power_of_two(ring_, bounds_.bits - 1) : scalar(ring_, 0)) {
    const Ring sent = Ring::bits(bounds_.bits + (bounds_.is_loose ? 1 : 0));
    mask_ = scheme.dealing.random(sent, input.value.shape(), {&owner_, 1});
    opened_ = plus_over(mask_.share, bits_of(input.value, sent, {.before = offset_}));
    if (scheme.holders.self() == owner_) scheme.holders.publish(opened_);
  }

  void receive() {
    const Holders& holders = scheme_.holders;
    if (holders.is_member() && holders.self() != owner_)
      opened_ = holders.links().receive(owner_, opened_.ring(), opened_.shape());
    scheme_.check.expect_same_at_holders(opened_);
    scheme_.check.expect_same_at_dealer(opened_.shape());
  }

  Share share() {
    const int bits = bounds_.bits;
    const bool may_wrap = bits < ring_.width();
    const MaskedTiles wraps = may_wrap && !bounds_.is_loose
                                  ? less(scheme_, tiles_of({opened_, mask_.clear}), bits)
                                  : MaskedTiles();
    const Share x = scheme_.assemble(ring_, opened_.shape(), [&](std::size_t i, Tile tile) {
      const RingTensor d = convert(convert(opened_[tile], Ring::bits(bits)), ring_);
      Share rest = scheme_.constant(d - offset_) - mask_bits(tile, 0, bits, ring_);
      if (!may_wrap) return rest;
      const Ring top = Ring::bits(ring_.width() - bits);
      const Share wrap =
          bounds_.is_loose ? said_wrap(tile, top) : as_integers(scheme_, wraps[i], top, tile.count);
      return add_over(rest, at_top_of(scheme_, wrap, ring_));
    });
    return may_wrap ? x : x.with({opened_ - offset_, mask_.clear});
  }

 private:
  /// The owner knows them, so the other holders' shares are zero.
  Share mask_bits(Tile tile, int first, int count, const Ring& ring) {
    const Ring wide = scheme_.keys.extended(ring);
    const auto field = [&](const RingTensor& r) {
      return convert(bits_of(r[tile], Ring::bits(count), {.first = first}), wide);
    };
    const bool has_zeros = scheme_.holders.has_data() && scheme_.holders.self() != owner_;
    return scheme_.authenticate(
        {has_zeros ? RingTensor::zeros(wide, {tile.count}) : field(mask_.share),
         field(mask_.clear)});
  }

  Share said_wrap(Tile tile, const Ring& top) {
    const RingTensor e = bits_of(opened_[tile], top, {.first = bounds_.bits});
    return add_over(mask_bits(tile, bounds_.bits, 1, top) * (scalar(top, 1) - e - e),
                    scheme_.constant(e));
  }

  Scheme& scheme_;
  RoleId owner_;
  Ring ring_;
  Bounds bounds_;
  RingTensor offset_;
  provider::Mask mask_;
  RingTensor opened_;
};

}  // namespace

std::vector<Share> input(Scheme& scheme, std::span<const Input> inputs) {
  std::vector<std::unique_ptr<BoundedInput>> sent;
  for (const Input& each : inputs) sent.push_back(std::make_unique<BoundedInput>(scheme, each));
  scheme.holders.next_round();
  for (const auto& each : sent) each->receive();
  std::vector<Share> shares;
  shares.reserve(sent.size());
  for (auto& each : sent) shares.push_back(std::exchange(each, {})->share());
  return shares;
}

std::vector<Buffer> split_for_all(const RingTensor& value, int holders) {
  crypto::Key key = crypto::Key::random();
  const Buffer seed = Buffer::copy_of(key.bytes());
  const RingTensor mask = provider::Source(std::move(key)).draw(value.ring(), value.shape());
  std::vector<Buffer> parts(holders, pack(value + mask));
  parts.push_back(seed);
  return parts;
}

std::size_t size_from_client(const Scheme& scheme, const Ring& ring, const Shape& shape) {
  return scheme.dealing.is_dealer() ? crypto::Key::size : packed_size(ring, element_count(shape));
}

Share from_client(Scheme& scheme, const Buffer& part, const Ring& ring, const Shape& shape) {
  Masked x{RingTensor::blank(ring, shape), RingTensor::blank(ring, shape)};
  if (scheme.dealing.is_dealer()) {
    x.mask = source_of(unpack(part, Ring::bits(64), {2})).draw(ring, shape);
  } else {
    x.opened = unpack(part, ring, shape);
  }
  scheme.check.expect_same_at_holders(x.opened);
  return scheme.unmasked(x);
}

}  // namespace tercet::protocols::spdz2k
