#include "ops/comparison.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/require.h"
#include "base/shapes.h"
#include "ring/arithmetic.h"

namespace tercet::ops {
namespace {

Share larger(const Context& context, const Share& x, const Share& y, int width) {
  return y + context.protocol.relu(x - y, context.difference_width(width));
}

/// The candidates of each contest, as the rows of a matrix.
Secret candidates(const Context& context, const Value& x, const Shape& axes, const char* name) {
  Secret rows = axes_first(context, align(context, x), axes).secret(context);
  require(rows.share.shape()[0] > 0, "{}: the tensor of shape {} has no elements to choose from",
          name, to_string(x.shape()));
  return rows;
}

/// The winners of a round, and the last row if it had no opponent.
Share with_bye(const Share& winners, const Share& rows) {
  const std::int64_t count = rows.shape()[0];
  return count % 2 == 0 ? winners : concatenate(std::array{winners, rows.rows(count - 1, 1)}, 0);
}

Share every_other_row(const Share& rows, std::int64_t first) {
  return gather(rows, Gather(rows.shape()).slice(0, first, rows.shape()[0] / 2, 2));
}

}  // namespace

void require_indices(const Context& context, std::int64_t count, const char* name) {
  require(context.size_bits() > 40 || context.size_bits() < 0 ||
              count <= std::int64_t{1} << context.size_bits(),
          "{}: an index up to {} does not fit {}; choose a larger --ring", name, count - 1,
          context.protocol.ring().name());
}

int narrowed_width(const Context& context, const Value& x) {
  const Secret source = x.secret(context);
  const int most = context.narrowed_bits + source.owed();
  if (context.narrowed_bits == 0 || source.home == 0 || source.width <= most)
    return source.owed() == 0 ? source.width : paid(context, source, {}).width;
  fitted(context, x, most);
  return context.narrowed_bits;  // a value that passes the test leaves room for its rounding
}

Value relu(const Context& context, const Value& x) {
  const int width = narrowed_width(context, x);
  const Secret source = x.secret(context);
  protocols::Protocol& protocol = context.protocol;
  return Secret{source.owed() == 0
                    ? protocol.relu(source.share, width)
                    : protocol.truncate_relu(source.share, source.owed(), context.rounding, width),
                source.home, source.home, width};
}

// A protocol finds [x >= 0], and x is positive unless -x is that.
std::array<Value, 2> rectify(const Context& context, const Value& x) {
  const int untested = x.secret(context).width, width = narrowed_width(context, x);
  const Secret source = x.secret(context);
  protocols::Protocol& protocol = context.protocol;
  // A value that passes a test also leaves room for its negative.
  const int either_sign =
      source.width < untested ? width : std::min(width + 1, context.ring_bits() - source.owed());
  const protocols::Rectified negative =
      protocol.rectify(-source.share, source.owed(), context.rounding, either_sign);
  const Value is_positive = Secret{
      protocol.constant(scalar(protocol.ring(), 1)) - protocol.to_integer(negative.sign), 0, 0, 2};
  *is_positive.memo() = OppositeSign{negative.sign};
  return {Secret{negative.positive_part - negative.quotient, source.home, source.home, width},
          is_positive};
}

Value maximum(const Context& context, const Value& x, const Value& y) {
  const std::vector<Secret> both = align(context, std::array{x, y});
  const int width = std::max(both[0].width, both[1].width);
  return Secret{larger(context, both[0].share, both[1].share, width), both[0].home, both[0].scale,
                width};
}

Value minimum(const Context& context, const Value& x, const Value& y) {
  const std::vector<Secret> both = settle(context, std::array{x, y});
  const int width = std::max(width_of(context, x), width_of(context, y));
  const Share excess =
      context.protocol.relu(both[0].share - both[1].share, context.difference_width(width));
  return Secret{both[0].share - excess, both[0].home, both[0].scale, width};
}

Value reversed(const Context& context, const Value& x) {
  const Secret source = align(context, x);
  return source.with(context.protocol.constant(scalar(context.protocol.ring(), -1)) - source.share);
}

Value max(const Context& context, const Value& x, const Shape& axes) {
  Secret best = candidates(context, x, axes, "max");
  for (Share& rows = best.share; rows.shape()[0] > 1;) {
    const std::int64_t half = rows.shape()[0] / 2;
    rows = with_bye(larger(context, rows.rows(0, half), rows.rows(half, half), best.width), rows);
  }
  return best.with(best.share.reshape({best.share.size()}));
}

Value min(const Context& context, const Value& x, const Shape& axes) {
  return reversed(context, max(context, reversed(context, x), axes));
}

Value argmax(const Context& context, const Value& x, std::int64_t axis, Ties ties) {
  const Secret all = candidates(context, x, {axis}, "argmax");
  const Shape shape = all.share.shape();
  const std::int64_t count = shape[0];
  require_indices(context, count, "argmax");
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (ties == Ties::last) std::ranges::reverse(order);

  // Neighbours meet, and the earlier row wins a tie.
  Share values = gather(all.share, Gather(shape).take(0, order));
  Share indices = gather(Value(Array({count, 1}, order)).secret(context).share,
                         Gather({count, 1}).broadcast_to(shape));
  while (values.shape()[0] > 1) {
    const Share later = every_other_row(values, 1);
    const Share later_index = every_other_row(indices, 1);
    const Share lead = every_other_row(values, 0) - later;
    const std::vector<Share> gains =
        context.protocol.select(context.protocol.sign(lead, context.difference_width(all.width)),
                                std::array{lead, every_other_row(indices, 0) - later_index});
    values = with_bye(later + gains[0], values);
    indices = with_bye(later_index + gains[1], indices);
  }
  return Secret{indices.reshape({shape[1]}), 0, 0, context.ring_bits() - 1};
}

}  // namespace tercet::ops
