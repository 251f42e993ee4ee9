#include "protocols/clear/in_the_clear.h"

#include <algorithm>
#include <numeric>

#include "protocols/common/shuffle.h"
#include "ring/permutations.h"

// A ranking here is the row that has each rank.

namespace tercet::protocols {

Ranking InTheClear::rank(std::span<const SortKey> keys, std::int64_t segment) {
  const RingTensor& first = value_of(keys[0].values);
  const RingTensor sources =
      RingTensor::blank_unless(!first.is_blank(), Ring::bits(32), {first.size()});
  const std::span<std::uint32_t> rows = sources.words<std::uint32_t>();
  std::iota(rows.begin(), rows.end(), 0);
  for (std::size_t k = keys.size(); k-- > 0 && !rows.empty();) {
    for (int low = 0; low < keys[k].bits; low += 64) {
      const Ring digit_ring = Ring::bits(std::min(keys[k].bits - low, 64));
      const RingTensor digits =
          convert(convert(value_of(keys[k].values) >> low, digit_ring), Ring::bits(64));
      const auto digit_of = [all = digits.words<std::uint64_t>()](std::uint32_t row) {
        return all[row];
      };
      for (std::size_t start = 0; start < rows.size(); start += segment)
        std::ranges::stable_sort(rows.subspan(start, segment), {}, digit_of);
    }
  }
  return {sources};
}

Ranking InTheClear::shuffle(std::int64_t rows) {
  return {random_permutation(private_seed(), rows)};
}

Share InTheClear::reorder(const Share& x, const Ranking& ranking, Move move) {
  const auto& sources = std::any_cast<const RingTensor&>(ranking.permutation);
  return Share((move == Move::to_ranks ? ring::take_rows : ring::put_rows)(value_of(x), sources));
}

}  // namespace tercet::protocols
