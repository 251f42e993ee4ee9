#include "ops/sorting.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <numeric>

#include "base/shapes.h"
#include "ops/comparison.h"
#include "ops/pieces.h"
#include "ops/ranking.h"
#include "ring/permutations.h"

namespace tercet::ops {
namespace {

/// Each pair of wires is compared, and the first gets the larger value.
using Step = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// Sorts blocks of a power of two that holds `count`. Then the larger half of two blocks is sorted
/// into the first, until one is left. A wire from `size` on would hold minus infinity and never
/// change, so its pairs are left out.
std::vector<Step> network(std::int64_t size, std::int64_t count) {
  const auto block = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
  std::vector<Step> steps;
  const auto add = [&](std::int64_t period, std::int64_t flipped) {
    Step& step = steps.emplace_back();
    for (std::int64_t first = 0; first < size; first += period) {
      for (std::int64_t i = first; i < first + block; ++i) {
        if (const std::int64_t j = i ^ flipped; i < j && j < size) step.emplace_back(i, j);
      }
    }
  };
  for (std::int64_t run = 1; run < size; run *= 2) {
    const std::int64_t period = std::max(2 * run, block), sorted = std::min(run, block);
    add(period, run | (sorted - 1));
    for (std::int64_t distance = sorted / 2; distance > 0; distance /= 2) add(period, distance);
  }

  std::vector<bool> needed(size);
  std::fill_n(needed.begin(), count, true);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    std::erase_if(*step,
                  [&](const auto& pair) { return !needed[pair.first] && !needed[pair.second]; });
    for (const auto& [i, j] : *step) needed[i] = needed[j] = true;
  }
  std::erase_if(steps, std::mem_fn(&Step::empty));
  return steps;
}

/// Matrices that have a row for each wire and are exchanged together: values, and maybe indices.
class Wires {
 public:
  Wires(const Context& context, std::vector<Share> lanes, int width)
      : context_(context), lanes_(std::move(lanes)), width_(width), rows_(lanes_[0].shape()[0]) {
    std::iota(rows_.begin(), rows_.end(), 0);
  }

  /// Wires that no later step or result has are dropped.
  void exchange(const Step& step, const std::vector<std::size_t>& last_use, std::size_t now) {
    Shape upper, lower, resting;
    std::vector<bool> moves(rows_.size());
    for (const auto& [i, j] : step) {
      upper.push_back(i);
      lower.push_back(j);
      moves[i] = moves[j] = true;
    }
    for (std::int64_t wire = 0; wire < std::ssize(rows_); ++wire) {
      if (!moves[wire] && last_use[wire] > now) resting.push_back(wire);
    }

    std::vector<Share> leads;
    leads.reserve(lanes_.size());
    for (const Share& lane : lanes_) leads.push_back(pick(lane, upper) - pick(lane, lower));
    const std::vector<Share> gains = gains_of(leads);
    for (std::size_t i = 0; i < lanes_.size(); ++i) {
      Share& lane = lanes_[i];
      lane = concatenate(std::array{pick(lane, lower) + gains[i], pick(lane, upper) - gains[i],
                                    pick(lane, resting)},
                         0);
    }
    std::int64_t row = 0;
    for (const Shape* wires : {&upper, &lower, &resting}) {
      for (const std::int64_t wire : *wires) rows_[wire] = row++;
    }
  }

  Share first(std::size_t lane, std::int64_t count) const {
    Shape wires(count);
    std::iota(wires.begin(), wires.end(), 0);
    return pick(lanes_[lane], wires);
  }

 private:
  Share pick(const Share& lane, Shape wires) const {
    if (wires.empty()) return lane.rows(0, 0);
    for (std::int64_t& wire : wires) wire = rows_[wire];
    return gather(lane, Gather(lane.shape()).take(0, std::move(wires)));
  }

  /// The leads where the upper wire wins, and zero elsewhere.
  std::vector<Share> gains_of(const std::vector<Share>& leads) const {
    const int width = context_.difference_width(width_);
    if (leads.size() == 1) return {context_.protocol.relu(leads[0], width)};
    const Share is_later = reached(context_, leads[1], growth_of(std::ssize(rows_)) + 1);
    return context_.protocol.select(context_.protocol.sign(leads[0] - is_later, width), leads);
  }

  const Context& context_;
  std::vector<Share> lanes_;
  int width_;
  Shape rows_;  // for each wire
};

enum class Wanted { values, both };

Sorted run_network(const Context& context, const Value& x, std::int64_t axis, std::int64_t count,
                   Order order, Wanted wanted) {
  const Shape view = around(x.shape(), {axis});
  const std::int64_t size = view[1];
  const Value keys = order == Order::descending ? Value(align(context, x)) : reversed(context, x);
  const Secret rows = axes_first(context, keys, {axis}).secret(context);
  std::vector<Share> lanes{rows.share};
  if (wanted == Wanted::both) {
    require_indices(context, 2 * size, "argsort");
    Shape indices(size);
    std::iota(indices.begin(), indices.end(), 0);
    lanes.push_back(gather(Value(Array({size, 1}, indices)).secret(context).share,
                           Gather({size, 1}).broadcast_to(rows.share.shape())));
  }

  const std::vector<Step> steps = network(size, count);
  std::vector<std::size_t> last_use(size);
  for (std::size_t now = 0; now < steps.size(); ++now) {
    for (const auto& [i, j] : steps[now]) last_use[i] = last_use[j] = now;
  }
  std::fill_n(last_use.begin(), count, steps.size());
  Wires wires(context, std::move(lanes), rows.width);
  for (std::size_t now = 0; now < steps.size(); ++now) wires.exchange(steps[now], last_use, now);

  const Shape stacked{count, view[0], view[2]};
  const auto result = [&](std::size_t lane) {
    return gather(wires.first(lane, count).reshape(stacked), Gather(stacked).transpose({1, 0, 2}));
  };
  const Value sorted = rows.with(result(0));
  return {order == Order::descending ? sorted : reversed(context, sorted),
          wanted == Wanted::both ? Secret{result(1), 0, 0, growth_of(size) + 2} : Value()};
}

Sorted sort_by_ranks(const Context& context, const Value& x, std::int64_t axis, std::int64_t count,
                     Order order, Wanted wanted) {
  const Shape view = around(x.shape(), {axis}), runs{view[0], view[2], view[1]};
  const std::int64_t total = element_count(view);
  const Value flat =
      gather(context, Value(settle(context, x)).reshape(view), Gather(view).transpose({0, 2, 1}))
          .reshape({total});
  const protocols::SortKey key =
      key_of(context, order == Order::descending ? reversed(context, flat) : flat);
  const std::shared_ptr<Ranks> ranks = rank(context, {&key, 1}, view[1]);
  const auto sorted = [&](const Value& column) {
    const Value rows = reorder(context, column, *ranks, Move::to_ranks).reshape(runs);
    return gather(context, rows, Gather(runs).slice(2, 0, count).transpose({0, 2, 1}));
  };
  const Value values = sorted(flat);
  return {values, wanted == Wanted::both ? sorted(row_numbers(total, view[1])) : Value()};
}

Sorted sort_in_cheapest_way(const Context& context, const Value& x, std::int64_t axis,
                            std::int64_t count, Order order, Wanted wanted) {
  return (sorts_by_ranks(x.shape(), axis, count) ? sort_by_ranks : run_network)(
      context, x, axis, count, order, wanted);
}

}  // namespace

bool sorts_by_ranks(const Shape& shape, std::int64_t axis, std::int64_t count) {
  // Ranking takes more rounds, so it must send well below what the network does.
  constexpr std::int64_t shortest_axis = 256;
  constexpr double bits_of_a_pair = 10, margin = 1.5;
  const double levels = growth_of(count), pairs_of_an_element = levels * (levels + 1) / 4;
  double total = 1;
  for (const std::int64_t size : shape) total *= static_cast<double>(size);
  return shape[axis] >= shortest_axis && total > 0 && total <= ring::most_permuted_rows &&
         bits_of_a_pair * pairs_of_an_element >
             margin * bits_of_ranking(static_cast<std::int64_t>(total));
}

Value sort(const Context& context, const Value& x, std::int64_t axis, std::int64_t count,
           Order order) {
  return sort_in_cheapest_way(context, x, axis, count, order, Wanted::values).values;
}

Sorted sort_with_indices(const Context& context, const Value& x, std::int64_t axis,
                         std::int64_t count, Order order) {
  return sort_in_cheapest_way(context, x, axis, count, order, Wanted::both);
}

}  // namespace tercet::ops
