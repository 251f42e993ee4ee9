#include "protocols/spdz2k/outputs.h"

#include <algorithm>
#include <array>

#include "base/require.h"
#include "base/shapes.h"
#include "protocols/spdz2k/seeds.h"
#include "ring/packing.h"

// A saved tensor is its masked value in the ring of k bits, followed by six words of 64 bits: this
// holder's seed, and the SHA-256 of the SHA-256s of all holders' seeds. The mask is the sum of the
// seeds' AES-128-CTR streams, read as words of the ring of k + 48 bits.

namespace tercet::protocols::spdz2k {
namespace {

/// The dealer runs ahead, so a cheater may have the masks already. An opening then shows it the
/// values, and must wait until they are known to be the right ones.
std::vector<Masked> open_as_outputs(Scheme& scheme, std::span<const Share> values) {
  scheme.check.verify();
  return scheme.open_anew(values);
}

/// Draws the sum of the masks of those seeds that this role has.
Scheme::Draw masks_of(const Scheme& scheme, const std::vector<RingTensor>& seeds) {
  const auto sources = std::make_shared<std::vector<provider::Source>>();
  for (const RingTensor& seed : seeds) {
    if (!seed.is_blank()) sources->push_back(source_of(seed));
  }
  return [sources, is_dealer = scheme.dealing.is_dealer()](const Ring& ring, std::int64_t count) {
    const RingTensor none = RingTensor::blank(ring, {count});
    const RingTensor sum = sources->empty() ? none : RingTensor::zeros(ring, {count});
    for (provider::Source& source : *sources) add_to(sum, source.draw(ring, {count}));
    return is_dealer ? provider::Mask{none, sum} : provider::Mask{sum, none};
  };
}

}  // namespace

std::vector<RingTensor> reveal(Scheme& scheme, std::span<const Output> outputs) {
  std::vector<Share> shares;
  for (const Output& output : outputs) shares.push_back(output.value);
  std::vector<RingTensor> values;
  for (const auto& [opened, mask] : open_as_outputs(scheme, shares)) {
    RingTensor value = RingTensor::blank(mask.ring(), mask.shape());
    for (const RoleId recipient : outputs[values.size()].recipients)
      value = whichever(opened - scheme.dealing.give(recipient, mask), value);
    values.push_back(value);
  }
  return values;
}

Buffer for_client(Scheme& scheme, const Share& x) {
  const auto [opened, mask] = open_as_outputs(scheme, {&x, 1})[0];
  return pack(whichever(opened, mask));
}

RingTensor join_from_all(std::span<const Buffer> parts, const Ring& ring, const Shape& shape) {
  const std::size_t size = packed_size(ring, element_count(shape));
  for (const Buffer& part : parts) {
    const bool is_mask = &part == &parts.back();
    if (part.size() != size || (!is_mask && !std::ranges::equal(part.span(), parts[0].span()))) {
      fail(Failure::cheating,
           "a check has failed: the workers have sent different answers. One has cheated or is "
           "faulty, so no answer counts; tell their operators");
    }
  }
  return unpack(parts[0], ring, shape) - unpack(parts.back(), ring, shape);
}

std::vector<RingTensor> save(Scheme& scheme, const Share& x) {
  const std::vector<RingTensor> seeds = deal_seeds(scheme.holders, scheme.dealing);
  const RingTensor digest = announce_digest(scheme.dealing, seeds);
  const RingTensor opened = scheme.open_anew({&x, 1}, masks_of(scheme, seeds))[0].opened;
  if (!scheme.holders.has_data()) return {opened, RingTensor::blank(digest.ring(), {6})};
  return {opened, ring::concatenate(std::array{seeds[scheme.holders.self().index], digest}, 0)};
}

Share load(Scheme& scheme, const std::vector<RingTensor>& saved) {
  const Ring words = Ring::bits(64);
  require(saved.size() == 2 && saved[1].ring() == words && saved[1].shape() == Shape{6},
          "these shares were not saved under spdz2k, so nothing authenticates them; open them "
          "under the protocol that saved them");
  const Holders& holders = scheme.holders;
  if (holders.is_member()) holders.links().send(scheme.dealing.dealer(), saved[1][{0, 2}]);
  holders.next_round();
  std::vector<RingTensor> seeds(holders.members().size(), RingTensor::blank(words, {2}));
  for (const RoleId holder : holders.members()) {
    if (scheme.dealing.is_dealer())
      seeds[holder.index] = holders.links().receive(holder, words, {2});
  }
  if (differ(announce_digest(scheme.dealing, seeds), saved[1][{2, 4}]))
    scheme.check.fail_by_cheating("a holder's saved shares are not those that were saved");

  const Ring& ring = saved[0].ring();
  const Shape& shape = saved[0].shape();
  const RingTensor mask = RingTensor::blank_unless(scheme.has_masks(), ring, shape);
  const Scheme::Draw draw = masks_of(scheme, seeds);
  for (const Tile tile : ring::tiles_of(mask.size()))
    write_bits(mask[tile], draw(scheme.keys.extended(ring), tile.count).clear, {});
  scheme.check.expect_same_at_dealer(shape);
  return scheme.unmasked({saved[0], mask});
}

}  // namespace tercet::protocols::spdz2k
