#include "protocols/spdz2k/seeds.h"

#include <algorithm>

#include "crypto/sha256.h"
#include "protocols/spdz2k/keys.h"

namespace tercet::protocols::spdz2k {

RingTensor digest_of(std::span<const RingTensor> tensors) {
  if (std::ranges::any_of(tensors, &RingTensor::is_blank))
    return RingTensor::blank(Ring::bits(64), {4});
  std::vector<crypto::Sha256> each;
  for (const RingTensor& tensor : tensors) each.push_back(crypto::sha256(tensor.buffer().span()));
  return {Ring::bits(64), {4}, Buffer::copy_of(crypto::sha256(std::as_bytes(std::span(each))))};
}

bool differ(const RingTensor& x, const RingTensor& y) {
  return !x.is_blank() && !y.is_blank() &&
         !std::ranges::equal(x.buffer().span(), y.buffer().span());
}

provider::Source source_of(const RingTensor& seed) {
  if (seed.is_blank()) return {};
  const Buffer copy = Buffer::copy_of(seed.buffer().span());  // a key wipes what it is made of
  return provider::Source(crypto::Key(copy.span().first<crypto::Key::size>()));
}

std::vector<RingTensor> deal_seeds(const Holders& holders, provider::Dealing& dealing) {
  std::vector<RingTensor> seeds;
  for (const RoleId& holder : holders.members()) {
    const provider::Mask seed = dealing.random(Ring::bits(64), {2}, {&holder, 1});
    seeds.push_back(whichever(seed.share, seed.clear));
  }
  return seeds;
}

RingTensor announce_digest(provider::Dealing& dealing, std::span<const RingTensor> tensors) {
  return dealing.announce(digest_of(tensors));
}

}  // namespace tercet::protocols::spdz2k
