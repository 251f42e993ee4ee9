#include "updates.h"

#include <cmath>

#include "kernels/algebra.h"
#include "storage.h"
#include "trace.h"

namespace tercet::backend {
namespace {

/// Below this many units, a gradient is mostly rounding.
constexpr double least_epsilon = 4;

constexpr double default_first_decay = 0.9, default_second_decay = 0.999;

double bias_at(double decay, std::int64_t step) {
  return 1 - std::pow(decay, static_cast<double>(step));
}

/// A running mean that is kept divided by the bias of the decay `usual`. Since that is fixed, a
/// scheduler may change `decay` from step to step. In a traced step none can.
class RunningMean {
 public:
  RunningMean(double decay, double usual, std::int64_t step)
      : decay_(decay), usual_(current_trace() != nullptr ? decay : usual), step_(step) {}

  Tensor next(const Tensor& old, const Tensor& value) const {
    const Tensor pace = number(1 - decay_) / kept_bias();
    if (decay_ == usual_) return old + (value - old) * pace;
    const double share = decay_ * bias_at(usual_, step_ - 1) / bias_at(usual_, step_);
    return truncated(old * share) + truncated(value * pace);
  }
  Tensor unbiased(const Tensor& kept) const {
    return decay_ == usual_ ? kept : truncated(kept * (kept_bias() / bias()));
  }
  Tensor bias() const { return bias_of(decay_); }
  Tensor kept_bias() const { return bias_of(usual_); }

 private:
  Tensor bias_of(double decay) const {
    return current_trace() != nullptr ? 1.0 - pow(number(decay), current_trace()->builder.step())
                                      : number(bias_at(decay, step_));
  }

  double decay_, usual_;
  std::int64_t step_;
};

/// x / (sqrt(`square` / 2^`bits`) + `eps`).
Tensor over_root(const Tensor& x, const Tensor& square, int bits, double eps) {
  // Rounding can take a moment a unit or two below zero.
  const double unit = std::ldexp(1, -bits), floor = least_epsilon * least_epsilon * unit;
  if (eps <= least_epsilon * unit) return divide_by_root(x, square + floor, -bits);
  const Tensor epsilons = broadcast_to(astype(number(eps), x.dtype()), x.dims());
  const Tensor both = divide_by_root(concatenate({unsqueezed(x, 0), unsqueezed(epsilons, 0)}),
                                     square + floor / 4, -bits);
  const Tensor excess = 1 + slice(both, 0, 1);
  return reshape(divide_by_root(slice(both, 0, 0, 1), excess * excess), x.dims());
}

Tensor decayed(const at::Tensor& parameter, const at::Tensor& gradient, double weight_decay) {
  if (weight_decay == 0) return read(gradient);
  return read(gradient) + read(parameter) * static_cast<float>(weight_decay);
}

/// Updates the moments, and gives the change that a learning rate of 1 would make.
Tensor change_for(const Tensor& gradient, const Moments& moments, const AdamRates& rates) {
  const RunningMean slopes(rates.first_decay, default_first_decay, rates.step);
  const RunningMean squares(rates.second_decay, default_second_decay, rates.step);
  const double unit = std::ldexp(1, -moments.square_bits);
  Tensor first = slopes.next(read(moments.first), gradient);
  Tensor second = squares.next(read(moments.second), gradient * gradient * (1 / unit));
  write(moments.first, first);
  write(moments.second, second);
  first = slopes.unbiased(first);
  if (moments.largest.defined()) {
    // LibTorch compares the moments with their bias.
    const Tensor largest = maximum(read(moments.largest), second * squares.kept_bias());
    write(moments.largest, largest);
    second = largest * (number(1) / squares.bias());
  } else {
    second = squares.unbiased(second);
  }
  return over_root(first, second, moments.square_bits, rates.eps);
}

}  // namespace

std::array<double, 3> moment_factors(std::int64_t step, int square_bits) {
  const double scale = std::ldexp(1, square_bits);
  if (step == 0) return {1, scale, scale};
  return {1 / bias_at(default_first_decay, step), scale / bias_at(default_second_decay, step),
          scale};
}

void adam_step(const at::Tensor& parameter, const at::Tensor& gradient, const Moments& moments,
               const AdamRates& rates) {
  const Tensor slope = decayed(parameter, gradient, rates.weight_decay);
  parameter.add_(from_value(astype(change_for(slope, moments, rates), slope.dtype())),
                 -rates.learning_rate);
}

void rmsprop_step(const at::Tensor& parameter, const at::Tensor& gradient,
                  const RmspropMoments& moments, const RmspropRates& rates) {
  const Tensor slope = decayed(parameter, gradient, rates.weight_decay);
  const double unit = std::ldexp(1, -moments.square_bits);
  const auto averaged = [&](const at::Tensor& moment, const Tensor& value) {
    const Tensor old = read(moment), next = old + (value - old) * (1 - rates.decay);
    write(moment, next);
    return read(moment);
  };
  Tensor square = averaged(moments.square, slope * slope * (1 / unit));
  if (moments.mean.defined()) {
    const Tensor mean = averaged(moments.mean, slope);
    square = maximum(square - mean * mean * (1 / unit), number(0));
  }
  Tensor change = astype(over_root(slope, square, moments.square_bits, rates.eps), slope.dtype());
  if (moments.buffer.defined()) {
    write(moments.buffer, truncated(read(moments.buffer) * rates.momentum) + change);
    change = read(moments.buffer);
  }
  parameter.add_(from_value(change), -rates.learning_rate);
}

}  // namespace tercet::backend
