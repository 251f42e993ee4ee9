#include "plan/operators/in_double.h"

#include <algorithm>
#include <numeric>

#include "base/shapes.h"

namespace tercet::plan {

Array broadcast(const Array& x, const Shape& shape) {
  return x.shape() == shape ? x : Gather(x.shape()).broadcast_to(shape).apply(x);
}

double sum_of(Run run) { return std::accumulate(run.begin(), run.end(), 0.0); }
double mean_of(Run run) { return sum_of(run) / static_cast<double>(run.size()); }
double max_of(Run run) { return std::accumulate(run.begin(), run.end(), -HUGE_VAL, larger); }
double min_of(Run run) { return std::accumulate(run.begin(), run.end(), HUGE_VAL, smaller); }

Array map(const Step& step, const std::function<double(double)>& function) {
  Numbers x = step.x().to_vector<double>();
  for (double& element : x) element = std::isnan(element) ? unknown : function(element);
  return step.result(x);
}

Array combine(const Step& step, const std::function<double(double, double)>& function) {
  Numbers x = broadcast(step.operands[0], step.shape).to_vector<double>();
  const Array y = broadcast(step.operands[1], step.shape);
  std::ranges::transform(x, numbers_of(y), x.begin(), [&](double left, double right) {
    return std::isunordered(left, right) ? unknown : function(left, right);
  });
  return step.result(x);
}

Array along(const Step& step, const Shape& axes, const Shape& shape,
            const std::function<void(Run, Target)>& fill) {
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

}  // namespace tercet::plan
