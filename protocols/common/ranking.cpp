#include "protocols/common/ranking.h"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "base/require.h"
#include "protocols/common/shuffle.h"
#include "ring/bit_planes.h"
#include "ring/permutations.h"

// The radix sort is that of Asharov and others. For each digit the holders shuffle the rows' ranks
// and open them, which shows a uniform permutation. Running sums then give the next ranks.

namespace tercet::protocols {
namespace {

constexpr int largest_base = 4;

/// Ranks that the holders have opened after a shuffle. They are uniform to any holders but all, and
/// blank at the dealer.
struct OpenedRanks {
  Shuffle shuffle;
  RingTensor ranks;
};

Ranking as_ranking(OpenedRanks opened) {
  return {std::make_shared<const OpenedRanks>(std::move(opened))};
}

/// Takes the masked bits off one tile of a key, from the lowest on. The key is c - r, so a bit is
/// the XOR of theirs and of the borrow e ^ s, of which the holders have opened e.
class BorrowChain {
 public:
  BorrowChain(const Masked& key, int bits)
      : c_(to_planes(key.opened, bits)),
        r_(to_planes(key.mask, bits)),
        borrow_{c_.rows(0, 1) + c_.rows(0, 1), r_.rows(0, 1) + r_.rows(0, 1)},
        s_share_(borrow_.opened) {}

  Masked bit(int index) const {
    return {c_.rows(index, 1) + borrow_.opened, r_.rows(index, 1) + borrow_.mask};
  }

  /// Sends the borrow from that bit under a new mask. It is the majority of !c, r and e ^ s.
  void publish(const Team& team, int index) {
    static const RingTensor ones = convert(scalar(Ring::bits(64), -1), Ring::packed_bits());
    const RingTensor not_c = c_.rows(index, 1) + ones, r = r_.rows(index, 1);
    const RingTensor dealt =
        team.dealing.deal(ring::concatenate(std::array{r, r * borrow_.mask}, 0));
    const RingTensor share = team.holders.plus_public(
        (not_c + borrow_.opened) * dealt.rows(0, 1) + not_c * s_share_ + dealt.rows(1, 1),
        not_c * borrow_.opened);
    const provider::Mask s = team.dealing.random(share.ring(), share.shape());
    borrow_ = {share + s.share, s.clear};
    s_share_ = s.share;
    team.holders.publish(borrow_.opened);
  }

  void collect(const Team& team) { borrow_.opened = team.holders.collect(borrow_.opened); }

 private:
  RingTensor c_, r_;
  Masked borrow_;
  RingTensor s_share_;
};

/// The masked bits of all keys, from the one that counts least. The keys share their rounds.
std::vector<MaskedTiles> bits_of_keys(const Team& team, std::vector<MaskedKey> keys) {
  std::ranges::reverse(keys);
  std::vector<std::vector<BorrowChain>> chains(keys.size());
  std::vector<std::size_t> firsts;
  std::vector<MaskedTiles> bits;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    for (const Masked& tile : std::exchange(keys[k].values, {}))
      chains[k].emplace_back(tile, keys[k].bits);
    firsts.push_back(bits.size());
    bits.resize(bits.size() + keys[k].bits);
  }
  const auto with_bit = [&](int index, const auto& step) {
    for (std::size_t k = 0; k < keys.size(); ++k) {
      for (std::size_t i = 0; index < keys[k].bits && i < chains[k].size(); ++i)
        step(k, chains[k][i]);
    }
  };
  const int most = std::ranges::max_element(keys, {}, &MaskedKey::bits)->bits;
  for (int index = 0; index < most; ++index) {
    if (index > 0) {
      with_bit(index, [&](std::size_t, BorrowChain& chain) { chain.publish(team, index - 1); });
      team.holders.next_round();
      with_bit(index, [&](std::size_t, BorrowChain& chain) { chain.collect(team); });
    }
    with_bit(index, [&](std::size_t k, const BorrowChain& chain) {
      bits[firsts[k] + index].push_back(chain.bit(index));
    });
  }
  return bits;
}

/// Row j - 1 says where the mask of a digit is j.
RingTensor marks_of_masks(const RingTensor& masks, const Ring& ring) {
  const std::int64_t base = 1 << masks.ring().width(), rows = masks.size();
  RingTensor marks = RingTensor::blank_unless(!masks.is_blank(), ring, {base - 1, rows});
  for (std::uint32_t j = 1; !marks.is_blank() && j < base; ++j) {
    std::ranges::transform(masks.words<std::uint32_t>(),
                           marks.rows(j - 1, 1).words<std::uint32_t>().begin(),
                           [j](std::uint32_t mask) { return mask == j ? 1U : 0U; });
  }
  return marks;
}

/// Shares of each row's next rank, for each value that its digit's mask can have: row 0 is for the
/// mask 0, and the others have the differences from that. `ranks` are empty if no row has moved.
RingTensor ranks_by_mask(const RingTensor& opened_digits, const RingTensor& marks,
                         std::span<const std::uint32_t> ranks, std::int64_t segment,
                         bool is_first) {
  using Counts = std::array<std::uint32_t, largest_base>;
  const std::uint32_t base = marks.shape()[0] + 1, last = base - 1, one = is_first ? 1 : 0;
  const std::int64_t rows = opened_digits.size();
  RingTensor result = RingTensor::blank_unless(!marks.is_blank(), marks.ring(), {base, rows});
  if (result.is_blank()) return result;
  const auto digits = opened_digits.words<std::uint32_t>();
  const auto shares = marks.words<std::uint32_t>(), results = result.words<std::uint32_t>();
  const RingTensor memory(Ring::bits(32), {rows, largest_base});
  const std::span<Counts> in_order = memory.words<Counts>();
  // The rows are in a random order, and do not fit the cache.
  const auto counts_of = [&](std::int64_t i) -> Counts& {
    constexpr std::int64_t ahead = 24;
    if (i + ahead < std::ssize(ranks)) __builtin_prefetch(&in_order[ranks[i + ahead]]);
    return in_order[ranks.empty() ? i : ranks[i]];
  };

  for (std::int64_t i = 0; i < rows; ++i) {
    Counts has_digit{};
    has_digit[digits[i]] = one;
    for (std::uint32_t j = 1; j < base; ++j) {
      has_digit[(digits[i] - j) & last] = shares[(j - 1) * rows + i];
      has_digit[digits[i]] -= shares[(j - 1) * rows + i];
    }
    counts_of(i) = has_digit;
  }
  for (std::int64_t start = 0; start < rows; start += segment) {
    Counts totals{}, next{one * static_cast<std::uint32_t>(start)};
    for (const Counts& row : in_order.subspan(start, segment)) {
      for (int k = 0; k < largest_base; ++k) totals[k] += row[k];
    }
    for (int k = 1; k < largest_base; ++k) next[k] = next[k - 1] + totals[k - 1];
    for (Counts& row : in_order.subspan(start, segment)) {
      for (int k = 0; k < largest_base; ++k) next[k] += std::exchange(row[k], next[k]);
    }
  }
  const std::uint32_t kept = ~std::uint32_t{0} >> (32 - marks.ring().width());
  for (std::int64_t i = 0; i < rows; ++i) {
    const Counts next = counts_of(i);
    results[i] = next[digits[i]] & kept;
    for (std::uint32_t j = 1; j < base; ++j)
      results[j * rows + i] = (next[(digits[i] - j) & last] - results[i]) & kept;
  }
  return result;
}

/// A share of each row's rank after a stable sort by its masked digit. The dealer's marks choose
/// among the candidates, which the holders open under new masks. One round.
RingTensor next_ranks(const Team& team, const Masked& digits, std::span<const std::uint32_t> ranks,
                      std::int64_t segment) {
  const std::int64_t rows = digits.opened.size();
  const RingTensor marks = marks_of_masks(digits.mask, ring::ring_of_positions(rows));
  const RingTensor shares = team.dealing.deal(marks);
  const std::int64_t others = marks.shape()[0];
  const RingTensor candidates =
      ranks_by_mask(digits.opened, shares, ranks, segment, team.holders.is_first());
  const Masked differences = open_masked(team, {candidates.rows(1, others)})[0];

  RingTensor next = candidates[{0, rows}];
  const RingTensor chosen_mask = marks[{0, rows}] * differences.mask[{0, rows}];
  for (const Tile row : ring::tiles_of(marks.size(), rows)) {
    add_product_to(next, shares[row], differences.opened[row]);
    if (row.start > 0) add_product_to(chosen_mask, marks[row], differences.mask[row]);
  }
  subtract_from(next, team.dealing.deal(chosen_mask));
  return next;
}

RingTensor collect_ranks(const Team& team, const RingTensor& share) {
  RingTensor ranks = team.holders.collect(share);
  if (!is_permutation(ranks))
    fail(Failure::peer, "the roles disagree on the order of rows; check that all run Tercet");
  return ranks;
}

}  // namespace

// The rows stay where they are, and each has a share of its rank so far. Those ranks are a true
// permutation whatever the keys hold, since every digit has exactly one mark.
Ranking rank_rows(const Team& team, std::vector<MaskedKey> keys, std::int64_t rows,
                  std::int64_t segment) {
  const std::vector<MaskedTiles> bits = bits_of_keys(team, std::move(keys));
  RingTensor ranks;
  for (std::size_t low = 0; low < bits.size(); low += 2) {
    const Ring digit_ring = Ring::bits(low + 1 < bits.size() ? 2 : 1);
    const RingTensor digits = bits_as_integers(team, digit_ring, bits[low], {rows});
    if (digit_ring.width() == 2)
      add_to(digits, bits_as_integers(team, digit_ring, bits[low + 1], {rows}) << 1);
    if (low == 0) {
      ranks = next_ranks(team, open_masked(team, {digits})[0], {}, segment);
      continue;
    }
    const Shuffle shuffle(team, rows);
    const std::vector<RingTensor> moved =
        shuffle.apply(team, {ranks, digits}, Shuffle::Way::forward);
    Masked masked = publish_masked(team, moved[1]);
    team.holders.publish(moved[0]);
    team.holders.next_round();
    masked.opened = team.holders.collect(masked.opened);
    const RingTensor opened = collect_ranks(team, moved[0]);
    ranks = shuffle.apply(team, {next_ranks(team, masked, opened.words<std::uint32_t>(), segment)},
                          Shuffle::Way::back)[0];
  }
  Shuffle shuffle(team, rows);
  ranks = shuffle.apply(team, {ranks}, Shuffle::Way::forward)[0];
  team.holders.publish(ranks);
  team.holders.next_round();
  return as_ranking({std::move(shuffle), collect_ranks(team, ranks)});
}

// The dealer knows the shuffle, so the holders add a permutation of their own.
Ranking shuffle_rows(const Team& team, std::int64_t rows) {
  const RingTensor seed = seed_of_first_holder(team.holders);
  return as_ranking({Shuffle(team, rows), random_permutation(seed, rows)});
}

RingTensor reorder_rows(const Team& team, const RingTensor& share, const Ranking& ranking,
                        Move move) {
  const auto& [shuffle, ranks] =
      *std::any_cast<const std::shared_ptr<const OpenedRanks>&>(ranking.permutation);
  if (move == Move::from_ranks)
    return shuffle.apply(team, {take_rows(share, ranks)}, Shuffle::Way::back)[0];
  return put_rows(shuffle.apply(team, {share}, Shuffle::Way::forward)[0], ranks);
}

}  // namespace tercet::protocols
