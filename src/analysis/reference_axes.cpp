#include <algorithm>
#include <numeric>

#include "analysis/reference_step.h"
#include "base/shapes.h"

namespace tercet::measure::reference {
namespace {

using Target = std::span<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Calls `fill` with each run of elements along `axes`, and with the result's run at that place.
/// `shape` is the result's, with all axes kept.
template <class Fill>
Array along(const Step& step, const Shape& axes, const Shape& shape, Fill fill) {
  Shape order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(),
                        [&](std::int64_t axis) { return std::ranges::count(axes, axis) == 0; });
  std::size_t length = 1;
  std::size_t result_length = 1;
  for (const std::int64_t axis : axes) {
    length *= step.x().shape()[axis];
    result_length *= shape[axis];
  }

  const Array x = step.source().transpose(order).apply(step.x());
  Numbers result(element_count(shape));
  for (std::size_t i = 0; i < result.size() / result_length; ++i) {
    fill(numbers_of(x).subspan(i * length, length),
         Target(result).subspan(i * result_length, result_length));
  }
  Shape back(order.size());
  for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) back[order[axis]] = axis;
  const Shape moved = Gather(shape).transpose(order).shape();
  return Gather(moved).transpose(back).apply(Array(moved, result));
}

template <class Summarise>
Array reduce(const Step& step, Summarise summarise) {
  Shape shape = step.x().shape();
  for (const std::int64_t axis : step.list("axes")) shape[axis] = 1;
  return along(step, step.list("axes"), shape,
               [&](Run run, Target result) { result[0] = summarise(run); });
}

double sum_of(Run run) { return std::accumulate(run.begin(), run.end(), 0.0); }
double mean_of(Run run) { return sum_of(run) / static_cast<double>(run.size()); }
double max_of(Run run) { return std::accumulate(run.begin(), run.end(), -infinity, larger); }
double min_of(Run run) { return std::accumulate(run.begin(), run.end(), infinity, smaller); }

Array position_of(const Step& step, double (*best_of)(Run)) {
  const bool takes_last = step.number("last") == 1;
  return reduce(step, [&](Run run) {
    const double best = best_of(run);
    const auto rivals = std::ranges::count_if(run, [&](double x) { return step.is_tie(best, x); });
    if (std::isnan(best) || rivals > 1) return unknown;
    return static_cast<double>(takes_last
                                   ? run.rend() - std::find(run.rbegin(), run.rend(), best) - 1
                                   : std::ranges::find(run, best) - run.begin());
  });
}

Array cumsum(const Step& step) {
  return along(step, step.list("axis"), step.shape, [](Run run, Target result) {
    std::partial_sum(run.begin(), run.end(), result.begin());
  });
}

void fill_log_softmax(Run run, Target result) {
  const double largest = max_of(run);
  double total = 0;
  for (const double x : run) total += std::exp(x - largest);
  const double log_total = std::log(total);
  std::ranges::transform(run, result.begin(), [&](double x) { return x - largest - log_total; });
}

Array log_softmax(const Step& step) {
  return along(step, step.list("axis"), step.shape, fill_log_softmax);
}

Array softmax(const Step& step) {
  return along(step, step.list("axis"), step.shape, [](Run run, Target result) {
    fill_log_softmax(run, result);
    for (double& x : result) x = std::exp(x);
  });
}

Array layer_norm(const Step& step) {
  const double epsilon = numbers_of(step.operands[1])[0];
  return along(step, step.list("axes"), step.shape, [&](Run run, Target result) {
    const double mean = mean_of(run);
    double squares = 0;
    for (const double x : run) squares += (x - mean) * (x - mean);
    const double deviation = std::sqrt(squares / static_cast<double>(run.size()) + epsilon);
    std::ranges::transform(run, result.begin(), [&](double x) { return (x - mean) / deviation; });
  });
}

enum class Sorted { values, positions };

Array sort(const Step& step, Sorted wanted) {
  const bool descends = step.number("descending") == 1;
  return along(step, step.list("axis"), step.shape, [&](Run run, Target result) {
    std::ranges::fill(result, unknown);
    if (std::isnan(max_of(run))) return;
    std::vector<std::size_t> order(run.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::size_t i, std::size_t j) {
      return descends ? run[i] > run[j] : run[i] < run[j];
    });
    const auto ties_with_next = [&](std::size_t i) {
      return i + 1 < order.size() && step.is_tie(run[order[i]], run[order[i + 1]]);
    };
    for (std::size_t i = 0; i < result.size(); ++i) {
      if (wanted == Sorted::values) {
        result[i] = run[order[i]];
      } else if (!ties_with_next(i) && (i == 0 || !ties_with_next(i - 1))) {
        result[i] = static_cast<double>(order[i]);
      }
    }
  });
}

}  // namespace

Rules axis_rules() {
  return {{"sum", [](const Step& step) { return reduce(step, sum_of); }},
          {"mean", [](const Step& step) { return reduce(step, mean_of); }},
          {"max", [](const Step& step) { return reduce(step, max_of); }},
          {"min", [](const Step& step) { return reduce(step, min_of); }},
          {"argmax", [](const Step& step) { return position_of(step, max_of); }},
          {"argmin", [](const Step& step) { return position_of(step, min_of); }},
          {"cumsum", cumsum},
          {"softmax", softmax},
          {"log_softmax", log_softmax},
          {"layer_norm", layer_norm},
          {"sort", [](const Step& step) { return sort(step, Sorted::values); }},
          {"argsort", [](const Step& step) { return sort(step, Sorted::positions); }}};
}

}  // namespace tercet::measure::reference
