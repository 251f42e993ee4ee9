#include "protocols/common/shuffle.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ring/permutations.h"

namespace tercet::protocols {
namespace {

/// Uniform numbers below any bound, by Lemire's rejection.
class BoundedDraws {
 public:
  /// A key wipes what it is made of, and a link in memory may still hold the seed.
  explicit BoundedDraws(const RingTensor& seed)
      : stream_(
            crypto::Key(Buffer::copy_of(seed.buffer().span()).span().first<crypto::Key::size>())) {}

  std::uint32_t below(std::uint32_t bound) {
    for (;;) {
      if (used_ == words_.size()) {
        stream_.fill(std::as_writable_bytes(std::span(words_)));
        used_ = 0;
      }
      const std::uint64_t product = std::uint64_t{words_[used_++]} * bound;
      const auto low = static_cast<std::uint32_t>(product);
      if (low >= bound || low >= -bound % bound) return product >> 32;
    }
  }

 private:
  crypto::Stream stream_;
  std::array<std::uint32_t, 1024> words_{};
  std::size_t used_ = words_.size();
};

}  // namespace

RingTensor random_permutation(const RingTensor& seed, std::int64_t count) {
  RingTensor permutation =
      RingTensor::blank_unless(!seed.is_blank(), ring::ring_of_positions(count), {count});
  if (permutation.is_blank()) return permutation;
  BoundedDraws draws(seed);
  const std::span<std::uint32_t> positions = permutation.words<std::uint32_t>();
  for (std::uint32_t i = 0; i < positions.size(); ++i) positions[i] = draws.below(i + 1);
  constexpr std::uint32_t ahead = 32;
  for (std::uint32_t i = 0; i < positions.size(); ++i) {
    if (i + ahead < positions.size()) __builtin_prefetch(&positions[positions[i + ahead]]);
    const std::uint32_t other = std::exchange(positions[i], i);
    std::swap(positions[i], positions[other]);
  }
  return permutation;
}

RingTensor private_seed() {
  return provider::Source(crypto::Key::random()).draw(Ring::bits(128), {});
}

RingTensor seed_of_first_holder(const Holders& holders) {
  RingTensor seed = RingTensor::blank(Ring::bits(128), {});
  if (holders.is_first() && holders.has_data()) seed = private_seed();
  if (holders.is_first()) holders.publish(seed);
  holders.next_round();
  if (holders.is_first() || !holders.is_member()) return seed;
  return holders.links().receive(holders.members()[0], seed.ring(), {});
}

Shuffle::Shuffle(const Team& team, std::int64_t rows) {
  for (const RoleId& member : team.holders.members()) {
    const provider::Mask seed = team.dealing.random(Ring::bits(128), {}, {&member, 1});
    factors_.push_back(
        random_permutation(team.dealing.is_dealer() ? seed.clear : seed.share, rows));
  }
}

// The masked tensor goes from holder to holder, and the dealer takes its mask through the same
// steps. Whatever a holder receives is under a new pad that only its sender and the dealer know.
std::vector<RingTensor> Shuffle::apply(const Team& team, const std::vector<RingTensor>& shares,
                                       Way way) const {
  const provider::Links& links = team.holders.links();
  const std::vector<RoleId>& members = team.holders.members();
  const auto index_at = [&](std::size_t turn) {
    return way == Way::forward ? turn : members.size() - 1 - turn;
  };
  const auto move = way == Way::forward ? ring::take_rows : ring::put_rows;
  const auto blank_like = [](const RingTensor& x) {
    return RingTensor::blank(x.ring(), x.shape());
  };

  const RoleId head = members[index_at(0)];
  const std::vector<RoleId> others = team.holders.members_except(head);
  std::vector<Masked> values;
  for (const RingTensor& share : shares) {
    const provider::Mask pad = team.dealing.random(share.ring(), share.shape(), others);
    if (team.holders.is_member() && links.self() != head)
      links.send(head, plus_over(share, pad.share));
    values.push_back({links.self() == head ? share : blank_like(share), pad.clear});
  }
  links.next_round();
  for (Masked& value : values) {
    if (links.self() == head) value.opened = team.holders.collect(value.opened);
  }

  for (std::size_t turn = 0;; ++turn) {
    const RingTensor& factor = factors_[index_at(turn)];
    for (Masked& value : values) value = {move(value.opened, factor), move(value.mask, factor)};
    if (turn + 1 == members.size()) break;
    const RoleId from = members[index_at(turn)], to = members[index_at(turn + 1)];
    for (auto& [opened, mask] : values) {
      const provider::Mask pad = team.dealing.random(mask.ring(), mask.shape(), {&from, 1});
      add_to(mask, pad.clear);
      if (links.self() == from) links.send(to, plus_over(opened, pad.share));
      opened = blank_like(opened);
    }
    links.next_round();
    for (auto& [opened, mask] : values) {
      if (links.self() == to) opened = links.receive(from, mask.ring(), mask.shape());
    }
  }

  std::vector<RingTensor> results;
  for (Masked& value : values) {
    const auto [opened, mask] = std::exchange(value, {});
    const RingTensor share = team.dealing.deal(mask);
    results.push_back(minus_over(opened.is_blank() ? scalar(mask.ring(), 0) : opened, share));
  }
  return results;
}

}  // namespace tercet::protocols
