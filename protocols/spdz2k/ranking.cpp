#include "protocols/spdz2k/ranking.h"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "protocols/common/shuffle.h"
#include "protocols/spdz2k/arithmetic.h"
#include "protocols/spdz2k/comparison.h"
#include "protocols/spdz2k/outputs.h"
#include "protocols/spdz2k/shuffle.h"
#include "ring/permutations.h"

namespace tercet::protocols::spdz2k {
namespace {

using Way = CheckedShuffle::Way;

/// Ranks that the holders have opened after a shuffle. They are blank at the dealer.
struct ShuffledRanks {
  CheckedShuffle shuffle;
  RingTensor ranks;
};

Ranking ranking_of(ShuffledRanks opened) {
  return {std::make_shared<const ShuffledRanks>(std::move(opened))};
}

Share column_of(const Share& x, std::int64_t index) {
  return gather(x, Gather(x.shape()).slice(1, index, 1));
}

RingTensor open_ranks(Scheme& scheme, const Share& shuffled) {
  const Output output{shuffled.reshape({shuffled.size()}), scheme.holders.members()};
  const RingTensor ranks = reveal(scheme, {&output, 1})[0];
  if (!is_permutation(ranks)) scheme.check.fail_by_cheating("two rows have the same rank");
  return ranks;
}

/// Each row's rank after a stable sort by its digit, whose bits are columns. `ranks` has the order
/// so far, if any row has moved.
Share next_ranks(Scheme& scheme, const Share& low, const Share& high,
                 const std::optional<RingTensor>& ranks, std::int64_t segment) {
  const ring::Bilinear times = ring::Bilinear::elementwise();
  const Ring ring = scheme.ring_of(low);
  const std::int64_t rows = low.size(), segments = rows / segment;
  const Share both = multiply(scheme, std::array{Product{times, low, high}})[0];
  const Share neither = both - low - high + scheme.constant(scalar(ring, 1));
  const Share marks = concatenate(std::array{neither, low - both, high - both, both}, 1);

  // For each value that the digit may have, the rows of the segment that would come no later.
  const Share counts = marks.linear([&](const RingTensor& part) {
    const Shape by_row{segments, segment, 4}, by_digit{segments, 4, segment};
    RingTensor x = (ranks ? put_rows(part, *ranks) : part).reshape(by_row);
    x = running_sums(
        gather(x, Gather(by_row).transpose({0, 2, 1})).reshape({segments, 4 * segment, 1}));
    x = gather(x.reshape(by_digit), Gather(by_digit).transpose({0, 2, 1})).reshape({rows, 4});
    return ranks ? take_rows(x, *ranks) : x;
  });
  const std::array c{column_of(counts, 0), column_of(counts, 1), column_of(counts, 2),
                     column_of(counts, 3)};
  Share next = c[0];
  for (const Share& term : multiply(
           scheme, std::array{Product{times, low, c[1] - c[0]}, Product{times, high, c[2] - c[0]},
                              Product{times, both, c[3] - c[2] - c[1] + c[0]}}))
    next = next + term;

  RingTensor starts = RingTensor::blank_unless(scheme.holders.has_data(), ring, {rows, 1});
  for (std::int64_t row = 0; std::uint32_t & start : starts.words<std::uint32_t>()) {
    const std::int64_t rank = ranks ? ranks->words<std::uint32_t>()[row] : row;
    start = rank - rank % segment;
    ++row;
  }
  return next + scheme.constant(starts - scalar(ring, 1));
}

}  // namespace

Ranking rank(Scheme& scheme, std::span<const SortKey> keys, std::int64_t segment) {
  const std::int64_t rows = keys[0].values.size();
  const Ring ring = ring::ring_of_positions(rows);
  std::vector<Masked> bits;
  for (std::size_t k = keys.size(); k-- > 0;) {
    const Masked key = tile_of(scheme.open(keys[k].values), {0, rows});
    std::ranges::copy(decompose(scheme, key, keys[k].bits), std::back_inserter(bits));
  }
  const auto bit = [&](std::size_t index) {
    if (index == bits.size()) return scheme.constant(RingTensor::zeros(ring, {rows, 1}));
    return as_integers(scheme, bits[index], ring, rows).reshape({rows, 1});
  };

  Share ranks;
  for (std::size_t index = 0; index < bits.size(); index += 2) {
    const Share low = bit(index), high = bit(index + 1);
    if (index == 0) {
      ranks = next_ranks(scheme, low, high, {}, segment);
      continue;
    }
    const CheckedShuffle shuffle(scheme, rows);
    const std::vector<Masked> x = scheme.open(std::array{ranks, low, high});
    const Masked table{ring::concatenate(std::array{x[0].opened, x[1].opened, x[2].opened}, 1),
                       ring::concatenate(std::array{x[0].mask, x[1].mask, x[2].mask}, 1)};
    const Share moved = shuffle.apply(scheme, table, Way::forward);
    const RingTensor opened = open_ranks(scheme, column_of(moved, 0));
    const Share next =
        next_ranks(scheme, column_of(moved, 1), column_of(moved, 2), opened, segment);
    ranks = shuffle.apply(scheme, scheme.open(next), Way::back);
  }
  CheckedShuffle shuffle(scheme, rows);
  RingTensor opened = open_ranks(scheme, shuffle.apply(scheme, scheme.open(ranks), Way::forward));
  return ranking_of({std::move(shuffle), std::move(opened)});
}

// The dealer knows the shuffle, so the first holder adds a permutation. Whichever it chooses, an
// honest holder's factor keeps the whole uniform.
Ranking shuffle(Scheme& scheme, std::int64_t rows) {
  const RingTensor seed = seed_of_first_holder(scheme.holders);
  scheme.check.expect_same_at_holders(seed);
  return ranking_of({CheckedShuffle(scheme, rows), random_permutation(seed, rows)});
}

Share reorder(Scheme& scheme, const Share& x, const Ranking& ranking, Move move) {
  const ShuffledRanks& by =
      *std::any_cast<const std::shared_ptr<const ShuffledRanks>&>(ranking.permutation);
  if (move == Move::from_ranks) {
    const Share taken = x.linear([&](const RingTensor& part) { return take_rows(part, by.ranks); });
    return by.shuffle.apply(scheme, scheme.open(taken), Way::back);
  }
  return by.shuffle.apply(scheme, scheme.open(x), Way::forward).linear([&](const RingTensor& part) {
    return put_rows(part, by.ranks);
  });
}

}  // namespace tercet::protocols::spdz2k
