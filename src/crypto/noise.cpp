#include "crypto/noise.h"

#include <cmath>
#include <span>

#include "base/require.h"
#include "crypto/stream.h"

namespace tercet::crypto {
namespace {

/// A difference of two geometric numbers. The binary digits of such a number are independent, so
/// each is one toss of a coin. Those whose chance is below 2^-64 are left out.
class LaplaceDraws {
 public:
  explicit LaplaceDraws(double scale) {
    ensure(scale > 0 && scale <= largest_noise_scale + 1, "noise has a scale that is not possible");
    for (long double weight = 1;; weight *= 2) {
      const auto threshold = static_cast<std::uint64_t>(0x1p64L / (1 + std::exp(weight / scale)));
      if (threshold == 0) break;
      thresholds_.push_back(threshold);
    }
    coins_.resize(2 * thresholds_.size());
  }

  std::int64_t next() {
    stream_.fill(std::as_writable_bytes(std::span(coins_)));
    std::int64_t number = 0;
    for (std::size_t digit = thresholds_.size(); digit-- > 0;) {
      number = 2 * number + static_cast<int>(coins_[2 * digit] < thresholds_[digit]) -
               static_cast<int>(coins_[2 * digit + 1] < thresholds_[digit]);
    }
    return number;
  }

  bool toss(long double chance) {
    std::uint64_t coin = 0;
    stream_.fill(std::as_writable_bytes(std::span(&coin, 1)));
    return static_cast<long double>(coin) < 0x1p64L * chance;
  }

 private:
  Stream stream_{Key::random()};
  std::vector<std::uint64_t> thresholds_, coins_;
};

}  // namespace

std::vector<std::int64_t> discrete_laplace(double scale, std::int64_t count) {
  LaplaceDraws draws(scale);
  std::vector<std::int64_t> numbers(count);
  for (std::int64_t& number : numbers) number = draws.next();
  return numbers;
}

// By rejection, as Canonne, Kamath and Steinke do. The number of trials says nothing of the result.
std::vector<std::int64_t> discrete_gaussian(double scale, std::int64_t count) {
  const double wider = std::floor(scale) + 1;
  const long double variance = static_cast<long double>(scale) * scale;
  LaplaceDraws draws(wider);
  std::vector<std::int64_t> numbers;
  while (std::ssize(numbers) < count) {
    const std::int64_t number = draws.next();
    const long double distance = std::fabs(static_cast<long double>(number)) - variance / wider;
    if (draws.toss(std::exp(-distance * distance / (2 * variance)))) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace tercet::crypto
