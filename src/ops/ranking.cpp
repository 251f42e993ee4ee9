#include "ops/ranking.h"

#include <algorithm>
#include <array>

#include "base/require.h"
#include "ops/comparison.h"
#include "ops/pieces.h"
#include "ring/arithmetic.h"
#include "ring/permutations.h"

namespace tercet::ops {
namespace {

void require_permutable(const Context& context, std::int64_t rows) {
  require(rows <= ring::most_permuted_rows, "at most {} rows can be sorted or shuffled, not {}",
          ring::most_permuted_rows, rows);
  require_indices(context, rows, "ranking rows");
}

/// What `move` makes of x, in a ring that just holds it if that saves traffic. Its results must be
/// elements of x, or zeros.
template <class Rearrange>
Value moved_narrowly(const Context& context, const Value& x, const Rearrange& move) {
  constexpr int narrowest = 8;
  const Secret source = settle(context, x);
  const int bits = std::max(source.width + 1, narrowest);
  if (!context.protocol.shifts_alone() || bits + narrowest > context.ring_bits())
    return source.with(move(context, source.share));
  const Context narrow = context.in(bits);
  return source.with(
      resized(narrow, move(narrow, resized(context, source.share, narrow)), context));
}

/// With zeros before and after its rows.
Share padded_rows(const Context& context, const Share& x, std::int64_t before, std::int64_t after) {
  const auto zeros = [&](std::int64_t rows) {
    Shape shape = x.shape();
    shape[0] = rows;
    return context.protocol.constant(RingTensor::zeros(context.protocol.ring(), shape));
  };
  return concatenate(std::array{zeros(before), x, zeros(after)}, 0);
}

const protocols::Ranking& sources_first(const Context& context, Ranks& ranks, std::int64_t sources,
                                        std::int64_t rows) {
  const auto [entry, is_new] = ranks.sources_first.try_emplace(sources);
  std::optional<protocols::Ranking>& found = entry->second;
  if (is_new) {
    const Context narrow = context.protocol.shifts_alone() ? context.in(8) : context;
    const Share ones = gather(whole(narrow, 1), Gather(Shape{}).broadcast_to({rows - sources}));
    const protocols::SortKey is_later{
        narrow.protocol.reorder(padded_rows(narrow, ones, sources, 0), ranks.order, Move::to_ranks),
        1};
    found = narrow.protocol.rank({&is_later, 1}, rows);
  }
  while (!found) context.protocol.fibers()->next_round();
  return *found;
}

}  // namespace

protocols::SortKey key_of(const Context& context, const Value& x, int bits) {
  const Secret key = settle(context, x);
  require(bits <= context.ring_bits(), "a key of {} bits has no room in {}; choose a larger --ring",
          bits, context.protocol.ring().name());
  if (bits > 0) return {key.share, bits};
  return {key.share + unit(context, key.width - 1), key.width};
}

std::shared_ptr<Ranks> rank(const Context& context, std::span<const protocols::SortKey> keys,
                            std::int64_t segment) {
  const std::int64_t rows = keys[0].values.size();
  require_permutable(context, rows);
  return std::make_shared<Ranks>(
      Ranks{rows > 0 ? context.protocol.rank(keys, segment) : protocols::Ranking()});
}

std::shared_ptr<Ranks> random_ranks(const Context& context, std::int64_t rows) {
  require_permutable(context, rows);
  return std::make_shared<Ranks>(
      Ranks{rows > 0 ? context.protocol.shuffle(rows) : protocols::Ranking()});
}

Value ranks_as_value(const Context& context, const std::shared_ptr<Ranks>& ranks,
                     std::int64_t rows) {
  Secret numbers =
      reorder(context, row_numbers(rows, rows), *ranks, Move::from_ranks).secret(context);
  numbers.ranks = ranks;
  return numbers;
}

std::shared_ptr<Ranks> ranks_of(const Context& context, const Value& order) {
  if (!order.is_public() && order.secret(context).ranks) return order.secret(context).ranks;
  const protocols::SortKey key = key_of(context, order);
  return rank(context, {&key, 1}, key.values.size());
}

Value row_numbers(std::int64_t rows, std::int64_t segment) {
  std::vector<std::int64_t> numbers(rows);
  for (std::int64_t i = 0, next = 0; i < rows; ++i, next = next + 1 == segment ? 0 : next + 1)
    numbers[i] = next;
  return Array({rows}, numbers);
}

Value reorder(const Context& context, const Value& x, const Ranks& ranks, Move move) {
  if (std::ranges::count(x.shape(), 0) > 0) return x;
  return moved_narrowly(context, x, [&](const Context& in, const Share& share) {
    return in.protocol.reorder(share, ranks.order, move);
  });
}

// Each source less the one before it goes back to that source's rank. The sums of all that come
// before a row are then the last source, even if they wrap on the way.
Value latest_before(const Context& context, const Value& sources, Ranks& ranks, std::int64_t rows) {
  Shape shape = sources.shape();
  const std::int64_t count = std::exchange(shape[0], rows);
  if (std::ranges::count(sources.shape(), 0) > 0) {
    const Secret none = settle(context, sources);
    return none.with(context.protocol.constant(RingTensor::zeros(context.protocol.ring(), shape)));
  }
  const protocols::Ranking& front = sources_first(context, ranks, count, rows);
  return moved_narrowly(context, sources, [&](const Context& in, const Share& share) {
    Share x =
        in.protocol.reorder(padded_rows(in, share, 0, rows - count), ranks.order, Move::to_ranks);
    x = in.protocol.reorder(x, front, Move::to_ranks).rows(0, count);
    x = x - padded_rows(in, x.rows(0, count - 1), 1, 0);
    x = in.protocol.reorder(padded_rows(in, x, 0, rows - count), front, Move::from_ranks);
    x = x.reshape({1, rows, x.size() / rows}).linear(ring::running_sums).reshape(shape) - x;
    return in.protocol.reorder(x, ranks.order, Move::from_ranks);
  });
}

double bits_of_ranking(std::int64_t rows) { return 9 * growth_of(rows) + 7; }

}  // namespace tercet::ops
