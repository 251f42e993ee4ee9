#include "ops/pooling.h"

#include <algorithm>

#include "base/require.h"
#include "base/window.h"
#include "ops/arithmetic.h"
#include "ops/comparison.h"
#include "ops/lifting.h"
#include "ops/pieces.h"

// Under the guard, two holders find maxima in a ring that just holds the differences, into which
// they shift for free. Otherwise pooling runs before the truncation, which then has fewer elements.
// `fss` truncates first even then, since every bit that is compared lengthens a key.

namespace tercet::ops {
namespace {

constexpr std::size_t first_spatial = 2;

/// What each tap of the kernel reads along one axis, stacked on a new first axis.
/// `outside(place)` stands in for the padding.
template <class Outside>
Secret taps_of(const Secret& x, std::size_t axis, const Slide& slide, std::int64_t places,
               Outside outside) {
  std::vector<Share> taps;
  for (std::int64_t tap = 0; tap < slide.kernel; ++tap) {
    Gather reading(x.share.shape());
    if (slide.inside(slide.position(0, tap)) && slide.inside(slide.position(places - 1, tap))) {
      reading.slice(axis, slide.position(0, tap), places, slide.stride);
    } else {
      std::vector<std::int64_t> indices(places);
      for (std::int64_t place = 0; place < places; ++place) {
        const std::int64_t position = slide.position(place, tap);
        indices[place] = slide.inside(position) ? position : outside(place);
      }
      reading.take(axis, std::move(indices));
    }
    Shape stacked = reading.shape();
    stacked.insert(stacked.begin(), 1);
    taps.push_back(gather(x.share, reading).reshape(stacked));
  }
  return x.with(concatenate(taps, 0));
}

Shape without_first(const Secret& taps) {
  return {taps.share.shape().begin() + 1, taps.share.shape().end()};
}

[[noreturn]] void refuse_empty_window(const char* name) {
  refuse("{}: a window covers nothing but padding; use less padding or dilation", name);
}

/// How many taps of the window at `place` count toward its average.
double divisor(const Slide& slide, std::int64_t place, bool count_padding) {
  int count = 0;
  for (std::int64_t tap = 0; tap < slide.kernel; ++tap) {
    const std::int64_t position = slide.position(place, tap);
    count += count_padding ? position < slide.size + slide.pad_after : slide.inside(position);
  }
  if (count == 0) refuse_empty_window("average_pool");
  return count;
}

Secret pool_maxima(const Context& context, Secret pooled, const Shape& kernel,
                   const PoolOptions& options) {
  const Shape shape = pooled.share.shape();
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    const Slide slide(options.window, i, shape[first_spatial + i], kernel[i]);
    // Reading another element of the same window in place of padding leaves its maximum alone.
    const auto another = [&](std::int64_t place) {
      for (std::int64_t tap = 0; tap < slide.kernel; ++tap) {
        if (slide.inside(slide.position(place, tap))) return slide.position(place, tap);
      }
      refuse_empty_window("max_pool");
    };
    const Secret taps =
        taps_of(pooled, first_spatial + i, slide, slide.places(options.ceil_mode), another);
    pooled = max(context, taps, {0}).reshape(without_first(taps)).secret(context);
  }
  return pooled;
}

}  // namespace

Value max_pool(const Context& context, const Value& x, const Shape& kernel,
               const PoolOptions& options) {
  protocols::Protocol& protocol = context.protocol;
  const int width = narrowed_width(context, x);
  const Secret source = x.secret(context);
  if (context.narrowed_bits == 0 || width > context.narrowed_bits || !interpolates(context) ||
      width + source.owed() >= context.ring_bits()) {
    return pool_maxima(context,
                       protocol.truncates_before_pooling() ? settle(context, x) : align(context, x),
                       kernel, options);
  }
  // In a ring that just holds the differences, and there the truncation is free.
  const Context narrow = context.in(width + 1);
  const Share low_bits = protocol.resize(source.share, narrow.protocol, source.owed());
  return extended(narrow,
                  pool_maxima(narrow, {low_bits, source.home, source.home, width}, kernel, options),
                  context);
}

Value average_pool(const Context& context, const Value& x, const Shape& kernel,
                   const PoolOptions& options) {
  Secret pooled = settle(context, x);
  std::vector<double> factors{1};
  Shape places;
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    const Slide slide(options.window, i, x.shape()[first_spatial + i], kernel[i]);
    places.push_back(slide.places(options.ceil_mode));
    const Secret taps = taps_of(pooled, first_spatial + i, slide, places[i],
                                [](std::int64_t) { return Gather::padding; });
    pooled = sum(context, taps, {0}).reshape(without_first(taps)).secret(context);

    std::vector<double> finer;
    for (const double factor : factors) {
      for (std::int64_t place = 0; place < places[i]; ++place) {
        finer.push_back(factor / divisor(slide, place, options.count_padding));
      }
    }
    factors = std::move(finer);
  }
  return multiply(context, pooled, Array(places, factors));
}

}  // namespace tercet::ops
