#include "adam.h"

#include "kernels/algebra.h"
#include "storage.h"
#include "trace.h"

namespace tercet::backend {
namespace {

/// Below this many units, a gradient is mostly rounding.
constexpr double least_epsilon = 4;

/// How far a running mean moves toward a new value, if it is kept free of its bias toward zero.
Tensor pace(double decay, const Tensor& step) {
  return number(1 - decay) / (1.0 - pow(number(decay), step));
}

/// Updates the moments, and gives the change that a learning rate of 1 would make.
Tensor change_for(const Tensor& gradient, const Moments& moments, const AdamRates& rates) {
  const Tensor step = current_trace() != nullptr ? current_trace()->builder.step()
                                                 : number(static_cast<double>(rates.step));
  const double unit = unit_of(gradient);
  Tensor first = read(moments.first), second = read(moments.second);
  first = first + (gradient - first) * pace(rates.first_decay, step);
  second = second - (second - gradient * gradient * (1 / unit)) * pace(rates.second_decay, step);
  write(moments.first, first);
  write(moments.second, second);
  if (moments.largest.defined()) {
    // LibTorch compares the moments with their bias.
    const Tensor bias = 1.0 - pow(number(rates.second_decay), step);
    const Tensor largest = maximum(read(moments.largest), second * bias);
    write(moments.largest, largest);
    second = largest * (number(1) / bias);
  }
  // Rounding can take a moment a unit or two below zero.
  const double floor = least_epsilon * least_epsilon * unit;
  if (rates.eps <= least_epsilon * unit) return first * rsqrt((second + floor) * unit);
  return first * reciprocal(sqrt((second + floor / 4) * unit) + rates.eps);
}

}  // namespace

void adam_step(const at::Tensor& parameter, const at::Tensor& gradient, const Moments& moments,
               const AdamRates& rates) {
  Tensor slope = read(gradient);
  if (rates.weight_decay != 0)
    slope = slope + read(parameter) * static_cast<float>(rates.weight_decay);
  parameter.sub_(from_value(astype(change_for(slope, moments, rates), slope.dtype())),
                 rates.learning_rate);
}

}  // namespace tercet::backend
