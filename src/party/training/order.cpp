#include "party/training/order.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/rates.h"
#include "base/shapes.h"
#include "crypto/stream.h"

namespace tercet::training {
namespace {

/// From a key that everyone knows: they need only look random.
std::vector<std::uint64_t> draws_for(const std::string& purpose, std::int64_t count) {
  std::array<std::byte, crypto::Key::size> known{};
  std::vector<std::uint64_t> draws(count);
  crypto::Stream(crypto::Key(known).derive(purpose)).fill(std::as_writable_bytes(std::span(draws)));
  return draws;
}

}  // namespace

Order::Order(const Step& step, const Schedule& schedule, std::int64_t rows)
    : step_(step), schedule_(schedule), steps_of_an_epoch_(rows / step.batch), rows_(rows) {}

std::vector<std::int64_t> Order::rows_of(std::int64_t step) {
  if (const std::int64_t epoch = (step - 1) / steps_of_an_epoch_; epoch != epoch_) {
    epoch_ = epoch;
    std::iota(rows_.begin(), rows_.end(), 0);
    const std::vector<std::uint64_t> draws =
        draws_for(fmt::format("order {} epoch {}", schedule_.order, epoch),
                  schedule_.shuffle ? std::ssize(rows_) : 0);
    for (std::size_t i = 1; i < draws.size(); ++i) std::swap(rows_[i], rows_[draws[i] % (i + 1)]);
  }
  const auto first = rows_.begin() + (step - 1) % steps_of_an_epoch_ * step_.batch;
  std::vector<std::int64_t> taken(first, first + step_.batch);
  std::ranges::sort(taken);
  return taken;
}

Array Order::value_of(const Step::Input& input, std::int64_t step) const {
  if (input.use == Step::Use::step_number) return Array::scalar(static_cast<double>(step));
  if (input.use == Step::Use::learning_rate) {
    const auto later = schedule_.learning_rates.upper_bound(step);
    const double rate =
        later == schedule_.learning_rates.begin() ? step_.learning_rate : std::prev(later)->second;
    return Array::scalar(short_rate(rate));
  }
  std::vector<bool> coins;
  for (const std::uint64_t draw :
       draws_for(fmt::format("order {} step {} {}", schedule_.order, step, input.name),
                 element_count(input.shape))) {
    coins.push_back(std::ldexp(static_cast<double>(draw >> 11), -53) < input.chance);
  }
  return {input.shape, coins};
}

}  // namespace tercet::training
