#include "ops/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <vector>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/arithmetic.h"
#include "ops/comparison.h"
#include "ops/exponentials.h"
#include "ops/guard.h"
#include "ops/logic.h"
#include "ops/pieces.h"
#include "ops/powers.h"

// The exponentials are multiplied by the values as they are, and the sums are then divided by
// theirs. That saves a product for each score, and small weights keep more bits than a softmax has.

namespace tercet::ops {
namespace {

using ring::Bilinear;
using ring::Tile;

/// The weighted values are summed in runs of so many, which leaves the weights enough bits.
constexpr std::int64_t longest_run = 1024;
/// A causal mask cuts the queries into this many tiles, of at least `fewest_queries` each.
constexpr std::int64_t causal_tiles = 8, fewest_queries = 16;
/// The fractional bits that the weighted sums have beyond the result's.
constexpr int guard_bits = 2;

Bilinear by_keys() { return Bilinear::matmul({false, true}); }

bool is_public_and_all(const Value& x, double number) {
  return x.is_public() &&
         std::ranges::count(x.clear().to_vector<double>(), number) == x.clear().size();
}

/// `range` of the axis that is `back` from the end. An axis that is broadcast stays as it is.
std::optional<Gather> part_of(const Shape& shape, std::size_t back, Tile range) {
  if (shape.size() < back || shape[shape.size() - back] <= range.count) return std::nullopt;
  return Gather(shape).slice(shape.size() - back, range.start, range.count);
}

Share cut(const Share& x, std::size_t back, Tile range) {
  const std::optional<Gather> part = part_of(x.shape(), back, range);
  return part ? gather(x, *part) : x;
}

Value cut(const Context& context, const Value& x, std::size_t back, Tile range) {
  const std::optional<Gather> part = part_of(x.shape(), back, range);
  return part ? gather(context, x, *part) : x;
}

/// Has the tasks share their rounds.
void run_together(Fibers* fibers, std::span<const std::function<void()>> tasks) {
  std::size_t running = tasks.size();
  for (const std::function<void()>& task : tasks) {
    const auto counted = [&] {
      task();
      running -= 1;
    };
    fibers != nullptr&& tasks.size() > 1 ? fibers->start(counted) : counted();
  }
  while (running > 0) fibers->next_round();
}

class Attending {
 public:
  /// It settles the operands, and has the guard bound them once for all tiles.
  Attending(const Context& context, const Attention& attention)
      : context_(context), given_(attention), length_(attention.keys.shape().end()[-2]) {
    const std::vector<Secret> settled =
        settle(context, std::array{given_.queries, given_.keys, given_.values, given_.bias});
    queries_ = settled[0].share, keys_ = settled[1].share, values_ = settled[2].share;
    score_width_ = context.guard != nullptr ? context.guard->require_factors(
                                                  context, by_keys(), given_.queries, given_.keys)
                                            : context.ring_bits();
    const int half = context.size_bits() / 2;
    value_width_ = std::min(fitted(context, given_.values, half).width, half);
    if (context.guard == nullptr) {
      context.protocol.assume_width(values_, half,
                                    "attention's values are out of range; choose a larger --ring");
    }
    finest_ =
        context.size_bits() - value_width_ - growth_of(std::min(length_, longest_run) - 1) - 1;
    require(std::min(finest_, finest_exponential(context, length_)) >= context.frac_bits - 4,
            "attention: {} keys have no room in {}; choose a larger --ring or fewer --frac-bits",
            length_, context.protocol.ring().name());
  }

  Value run() {
    const Shape scores = by_keys().shape(queries_.shape(), keys_.shape());
    const std::int64_t count = scores.end()[-2], of_a_query = element_count(scores) / count;
    std::int64_t height = std::max<std::int64_t>(most_scores / of_a_query, 1);
    if (given_.diagonal < length_ - fewest_queries)
      height = std::min(height, std::max(divide_up(count, causal_tiles), fewest_queries));
    const std::vector<Tile> tiles =
        ring::tiles_of(count, divide_up(count, divide_up(count, height)));
    if (tiles.size() > 1) {
      const std::vector<Share> masked = context_.protocol.keep_masks(std::array{keys_, values_});
      keys_ = masked[0], values_ = masked[1];
    }

    std::vector<Share> results(tiles.size());
    std::vector<std::function<void()>> tasks;
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      tasks.emplace_back([&, i] { results[i] = of_queries(tiles[i]); });
      const bool is_full = (std::ssize(tasks) + 1) * tiles[0].count * of_a_query > most_scores;
      if (is_full || i + 1 == tiles.size())
        run_together(context_.protocol.fibers(), std::exchange(tasks, {}));
    }
    const int f = context_.frac_bits;
    return Secret{concatenate(results, results[0].shape().size() - 2), f, f, value_width_ + 1};
  }

 private:
  Share of_queries(Tile rows) const {
    const std::int64_t seen = rows.start + rows.count + given_.diagonal;
    const Tile columns{0, std::clamp<std::int64_t>(seen, 1, length_)};
    const Value scores = scores_of(rows, columns);
    Shape shape = scores.shape();
    const Exponentials e = exponentials(context_, scores, {std::ssize(shape) - 1}, finest_,
                                        hidden_among(rows, columns));
    const Share sums = weighted_values(e.terms.reshape(shape), e.scale);

    // The inverse of a sum of zero is zero.
    const int scale =
        std::min(fine_scale(context_), context_.size_bits() - value_width_ - guard_bits - 1);
    shape.back() = 1;
    const Share inverses = power_in(context_, e.sums, e.octaves, {-2, e.scale, scale});
    return shifted(context_, times(context_, sums, inverses.reshape(shape)), scale + guard_bits);
  }

  /// Settled.
  Value scores_of(Tile rows, Tile columns) const {
    const int f = context_.frac_bits;
    const protocols::Product request{by_keys(), cut(queries_, 2, rows), cut(keys_, 2, columns)};
    // A power of two in the scale only moves the point of the scores.
    const int shift = std::clamp(-std::ilogb(given_.scale), 0, f / 2);
    Value products =
        Secret{context_.protocol.multiply({&request, 1})[0], f, 2 * f + shift, score_width_};
    if (const double rest = std::ldexp(given_.scale, shift); rest != 1)
      products = multiply(context_, products, Array::scalar(rest));
    const int width = narrowed_width(context_, products);
    Value scores = Secret{settle(context_, products).share, f, f, width};
    if (is_public_and_all(given_.bias, 0)) return scores;
    return add(context_, scores, cut(context_, cut(context_, given_.bias, 2, rows), 1, columns));
  }

  /// Nothing if all are visible.
  std::optional<Share> hidden_among(Tile rows, Tile columns) const {
    Value visible = cut(context_, cut(context_, given_.visible, 2, rows), 1, columns);
    if (rows.start + given_.diagonal < columns.count - 1) {
      std::vector<std::int8_t> reached(rows.count * columns.count);
      for (std::int64_t i = 0; i < std::ssize(reached); ++i)
        reached[i] = i % columns.count <= rows.start + i / columns.count + given_.diagonal ? 1 : 0;
      visible = logical_and(context_, visible, Array({rows.count, columns.count}, reached));
    }
    if (is_public_and_all(visible, 1)) return std::nullopt;
    return logical_not(context_, visible).secret(context_).share;
  }

  /// With `guard_bits` more than the values have.
  Share weighted_values(const Share& weights, int scale) const {
    std::vector<protocols::Product> products;
    for (const Tile run : ring::tiles_of(weights.shape().back(), longest_run))
      products.push_back({Bilinear::matmul(), cut(weights, 1, run), cut(values_, 2, run)});
    std::vector<Share> parts = context_.protocol.multiply(products);
    const Shape shape = parts[0].shape();
    for (Share& part : parts) part = part.reshape({1, 1, part.size()});
    return sum_middle(shifted(context_, concatenate(parts, 1), scale - guard_bits)).reshape(shape);
  }

  const Context& context_;
  const Attention& given_;
  const std::int64_t length_;
  Share queries_, keys_, values_;
  int score_width_, value_width_;
  /// The scale at which the weights of a run cannot make its sum wrap.
  int finest_;
};

}  // namespace

Value attend(const Context& context, const Attention& attention) {
  require_function_room(context, "attention");
  const Shape scores = by_keys().shape(attention.queries.shape(), attention.keys.shape());
  const Shape shape = Bilinear::matmul().shape(scores, attention.values.shape());
  if (element_count(scores) == 0 || element_count(shape) == 0)
    return Array(shape, std::vector<double>(element_count(shape)));
  return Attending(context, attention).run();
}

Value append(const Context& context, const Value& cache, const Value& rows, std::size_t axis) {
  const int growth = growth_of(std::max<std::int64_t>(rows.shape().back(), 1) - 1);
  const bool is_empty = is_public_and_all(cache, 0);
  const std::vector<Value> parts = is_empty ? std::vector{rows} : std::vector{cache, rows};
  Secret result = settle(context, parts).back();
  result.width = 0;
  std::vector<Share> shares;
  for (const Value& part : parts) {
    const Secret narrow = fitted(context, part, (context.size_bits() - growth) / 2);
    result.width = std::max(result.width, narrow.width);
    shares.push_back(narrow.share);
  }
  const Share joined = concatenate(context.protocol.keep_masks(shares), axis);
  if (!is_empty) return result.with(joined);
  const Shape none(joined.shape().size());
  Shape before = none;
  before[axis] = cache.shape()[axis];
  return result.with(gather(joined, Gather(joined.shape()).pad(before, none)));
}

}  // namespace tercet::ops
