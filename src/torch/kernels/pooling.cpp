// Pooling over the last `Rank` axes, one axis at a time.

#include <algorithm>

#include "base/require.h"
#include "base/window.h"
#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

/// The windows along one axis.
struct Windows {
  std::int64_t axis, size;
  /// For each window, the positions in it that are not padding.
  std::vector<Shape> members = {};
  std::vector<double> divisors = {};
};

struct Pool {
  Shape kernel;
  PoolOptions options;
};

Pool pool_of(Call& c, std::size_t rank) {
  const Shape kernel = c.list("kernel_size", rank), pads = c.list("padding", rank);
  const Shape strides = c.list("stride", rank), dilations = c.list("dilation", rank);
  return {kernel,
          {{strides.empty() ? kernel : strides, dilations.empty() ? Shape(rank, 1) : dilations,
            pads, pads},
           c.integer("ceil_mode") == 1,
           c.integer("count_include_pad") == 1}};
}

/// Tercet's own pooling takes a batch of channels.
Tensor with_batch(const Tensor& x, std::size_t rank) {
  return x.shape().size() == rank + 1 ? unsqueezed(x, 0) : x;
}

std::vector<Windows> sliding_windows(const Tensor& x, const Pool& pool) {
  max_pool(with_batch(x, pool.kernel.size()), pool.kernel, pool.options);  // checks the sizes
  std::vector<Windows> all;
  for (std::size_t i = 0; i < pool.kernel.size(); ++i) {
    const std::int64_t axis = x.rank() - std::ssize(pool.kernel) + std::ssize(all);
    Windows& windows = all.emplace_back(Windows{axis, x.shape()[axis]});
    const Slide slide(pool.options.window, i, windows.size, pool.kernel[i]);
    for (std::int64_t place = 0; place < slide.places(pool.options.ceil_mode); ++place) {
      Shape& members = windows.members.emplace_back();
      double padded = 0;
      for (std::int64_t tap = 0; tap < slide.kernel; ++tap) {
        const std::int64_t position = slide.position(place, tap);
        if (slide.inside(position)) members.push_back(position);
        if (position < slide.size + slide.pad_after) ++padded;
      }
      require(!members.empty(), "a pooling window covers nothing but padding; use less padding");
      windows.divisors.push_back(pool.options.count_padding ? padded
                                                            : static_cast<double>(members.size()));
    }
  }
  return all;
}

std::vector<Windows> adaptive_windows(const Shape& shape, const Shape& counts) {
  std::vector<Windows> all;
  for (const std::int64_t count : counts) {
    const std::int64_t axis = std::ssize(shape) - std::ssize(counts) + std::ssize(all);
    Windows& windows = all.emplace_back(Windows{axis, shape.at(axis)});
    for (std::int64_t place = 0; place < count; ++place) {
      Shape& members = windows.members.emplace_back();
      for (std::int64_t i = place * windows.size / count; i * count < (place + 1) * windows.size;
           ++i)
        members.push_back(i);
      windows.divisors.push_back(static_cast<double>(members.size()));
    }
  }
  return all;
}

// Averages

Tensor factors_of(Call& c, const std::vector<Windows>& all) {
  if (c.has("divisor_override")) return number(1 / c.number("divisor_override"));
  Tensor divisors = number(1);
  for (const Windows& windows : all) {
    divisors = unsqueezed(divisors, -1) *
               constant(Array({std::ssize(windows.divisors)}, windows.divisors));
  }
  return number(1) / divisors;
}

/// Sums each window; or, `back`, adds each window's value to its members.
Tensor summed(Tensor x, const std::vector<Windows>& all, bool back) {
  for (const Windows& windows : all) {
    Shape positions, places;
    for (std::int64_t place = 0; const Shape& members : windows.members) {
      positions.insert(positions.end(), members.begin(), members.end());
      places.resize(positions.size(), place++);
    }
    x = back ? add_rows(take_rows(x, windows.axis, places), windows.axis, positions, windows.size)
             : add_rows(take_rows(x, windows.axis, positions), windows.axis, places,
                        std::ssize(windows.members));
  }
  return x;
}

/// Of a forward kernel or a backward one.
Tensor averaged(Call& c, const std::vector<Windows>& all) {
  return c.has("grad_output") ? summed(c.tensor("grad_output") * factors_of(c, all), all, true)
                              : summed(c.tensor("self"), all, false) * factors_of(c, all);
}

template <int Rank>
Tensor average(Call& c) {
  return averaged(c, sliding_windows(c.tensor("self"), pool_of(c, Rank)));
}

template <int Rank>
Tensor adaptive_average(Call& c) {
  const Shape result = c.has("grad_output") ? c.shape("grad_output") : c.list("output_size", Rank);
  return averaged(c, adaptive_windows(c.shape("self"), {result.end() - Rank, result.end()}));
}

// Maxima

/// Along one axis, each tap of the kernel challenges the best so far.
struct Contest {
  Windows windows;
  /// For each tap, its position in each window. A window that has run out repeats its first.
  std::vector<Shape> taps = {};
  /// For each tap but the first, where it won.
  std::vector<Tensor> wins = {};
};

struct Maxima {
  Tensor values, indices;
  /// From the last axis to the first, so that a tie goes to the first element in row-major order.
  std::vector<Contest> contests = {};
};

Maxima maxima_of(const Tensor& x, const Pool& pool) {
  const Shape shape = x.shape(), image(shape.end() - std::ssize(pool.kernel), shape.end());
  Maxima best{x, expanded(constant(Array(image, counting(count_of(image)))), shape)};
  const std::vector<Windows> all = sliding_windows(x, pool);
  for (std::size_t i = all.size(); i-- > 0;) {
    Contest& contest = best.contests.emplace_back(Contest{all[i]});
    const Tensor values = best.values, indices = best.indices;
    for (std::int64_t tap = 0; tap < pool.kernel[i]; ++tap) {
      Shape& positions = contest.taps.emplace_back();
      for (const Shape& members : all[i].members)
        positions.push_back(members[tap < std::ssize(members) ? tap : 0]);
      const Tensor value = take_rows(values, all[i].axis, positions);
      const Tensor index = take_rows(indices, all[i].axis, positions);
      if (tap > 0) contest.wins.push_back(greater(value, best.values));
      best.values = tap > 0 ? where(contest.wins.back(), value, best.values) : value;
      best.indices = tap > 0 ? where(contest.wins.back(), index, best.indices) : index;
    }
  }
  return best;
}

template <int Rank>
Results maximum_pool(Call& c) {
  const Tensor x = c.tensor("self");
  const Pool pool = pool_of(c, Rank);
  const Maxima best = maxima_of(x, pool);
  if (c.needs_gradient()) {
    c.keep(1, "contests", best.contests);
    return {best.values, best.indices};
  }
  return {reshape(max_pool(with_batch(x, Rank), pool.kernel, pool.options), best.values.dims()),
          best.indices};
}

template <int Rank>
Tensor maximum_pool_backward(Call& c) {
  const Pool pool = pool_of(c, Rank);
  const std::vector<Contest> contests =
      c.recall("indices", "contests", [&] { return maxima_of(c.tensor("self"), pool).contests; });
  Tensor gradient = c.tensor("grad_output");
  for (std::size_t i = contests.size(); i-- > 0;) {
    const auto& [windows, taps, wins] = contests[i];
    std::vector<Tensor> parts;
    Shape positions;
    for (std::size_t tap = taps.size(); tap-- > 0;) {
      parts.push_back(tap > 0 ? masked(wins[tap - 1], gradient) : gradient);
      gradient = gradient - parts.back();
      positions.insert(positions.end(), taps[tap].begin(), taps[tap].end());
    }
    gradient = add_rows(concatenate(parts, windows.axis), windows.axis, positions, windows.size);
  }
  return gradient;
}

}  // namespace

Kernels pooling_kernels() {
  return {{"max_pool2d_with_indices", maximum_pool<2>},
          {"max_pool3d_with_indices", maximum_pool<3>},
          {"max_pool2d_with_indices_backward", maximum_pool_backward<2>},
          {"max_pool3d_with_indices_backward", maximum_pool_backward<3>},
          {"avg_pool2d", average<2>},
          {"avg_pool3d", average<3>},
          {"avg_pool2d_backward", average<2>},
          {"avg_pool3d_backward", average<3>},
          {"_adaptive_avg_pool2d", adaptive_average<2>},
          {"_adaptive_avg_pool3d", adaptive_average<3>},
          {"_adaptive_avg_pool2d_backward", adaptive_average<2>},
          {"_adaptive_avg_pool3d_backward", adaptive_average<3>}};
}

}  // namespace tercet::backend
