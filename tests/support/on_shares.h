#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "protocols/registry.h"
#include "runtime/roster.h"
#include "tercet/functions.h"
#include "tercet/session.h"

namespace tercet::testing {

using Numbers = std::vector<double>;
using Wholes = std::vector<std::int64_t>;

/// A session, and numbers that its ring holds exactly.
class OnShares : public ::testing::TestWithParam<Settings> {
 protected:
  template <class T>
  Tensor share(const Shape& shape, const std::vector<T>& values) {
    return session.share(Array(shape, values));
  }
  Tensor share(const Numbers& values) { return share({std::ssize(values)}, values); }
  Tensor share_wholes(const Wholes& values) { return share({std::ssize(values)}, values); }
  Numbers reveal(const Tensor& x) {
    return session.reveal(x).astype(DType::float64).to_vector<double>();
  }
  Wholes wholes(const Tensor& x) { return session.reveal(x).to_vector<std::int64_t>(); }

  double on_grid(double x) const { return std::trunc(x / unit) * unit; }
  double uniform(double low, double high) {
    return on_grid(std::uniform_real_distribution(low, high)(random));
  }

  /// Rings without vector kernels get fewer numbers.
  int effort(int count) const {
    return k > 128 || !GetParam().modulus.empty() ? count / 16 : count;
  }

  Numbers between(double low, double high, int count) {
    Numbers values{on_grid(low), on_grid(high)};
    for (int i = 0; i < effort(count); ++i) values.push_back(uniform(low, high));
    return values;
  }

  /// Every power of two from `low` to `high` with its neighbours, and some numbers between them.
  Numbers octaves(double low, double high) {
    Numbers values{on_grid(high)};
    for (int e = std::ilogb(low); std::ldexp(1, e) <= high; e += effort(16) < 16 ? 7 : 1) {
      const double x = std::ldexp(1, e);
      for (const double y : {x - unit, x, x + unit, uniform(x, 2 * x), uniform(x, 2 * x)}) {
        if (y >= low && y <= high) values.push_back(y);
      }
    }
    return values;
  }

  static Numbers both_signs(Numbers values) {
    for (std::size_t i = 0, count = values.size(); i < count; ++i) values.push_back(-values[i]);
    return values;
  }

  static Numbers joined(Numbers first, const Numbers& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  Session session = Session::local(GetParam());
  /// A modulus in these tests is 2^127-1.
  const int k = GetParam().modulus.empty() ? session.settings().ring_bits : 85;
  const int f = session.settings().frac_bits;
  const double unit = std::ldexp(1, -f);
  /// The largest number that can be shared, or near it.
  const double largest = on_grid(std::nextafter(std::ldexp(1, k - 2 - f), 0.0));
  std::mt19937_64 random{1};
};

inline std::string name_of_settings(const ::testing::TestParamInfo<Settings>& info) {
  const Settings& s = info.param;
  const auto unless_usual = [](bool is_given, const char* name, int number) {
    return is_given ? name + std::to_string(number) : "";
  };
  return s.protocol + (s.modulus.empty() ? "" : "_modulus") +
         unless_usual(s.ring_bits > 0, "_", s.ring_bits) +
         unless_usual(s.frac_bits >= 0, "_f", s.frac_bits) +
         (s.rounding == Rounding::exact ? "_exact" : "") +
         unless_usual(s.holders > 0, "_holders", s.holders) +
         (s.guard ? "_" + std::string(runtime::name_of(s.range)) : "_unguarded");
}

/// Without the guard, every value of the ring's range reaches the algorithms.
inline std::vector<Settings> every_protocol(Settings settings = {.guard = false}) {
  std::vector<Settings> all;
  for (const std::string& name : protocols::protocol_names()) {
    settings.protocol = name;
    all.push_back(settings);
  }
  return all;
}

/// Every protocol, and the extremes of precision in each size of word. With a ring that is named,
/// the guard must let its whole range through.
inline std::vector<Settings> various_settings() {
  std::vector<Settings> all = every_protocol();
  all.insert(all.end(), {{.holders = 3, .rounding = Rounding::exact},
                         {.protocol = "plain", .ring_bits = 32, .frac_bits = 10},
                         {.ring_bits = 32, .frac_bits = 8},
                         {.protocol = "plain", .ring_bits = 47, .frac_bits = 4},
                         {.protocol = "plain", .frac_bits = 26},
                         {.protocol = "replicated", .frac_bits = 22},
                         {.ring_bits = 128, .frac_bits = 32},
                         {.ring_bits = 160, .frac_bits = 48},
                         {.modulus = "2^127-1"}});
  for (Settings& settings : all) settings.guard = false;
  all.insert(all.end(),
             {{.ring_bits = 64}, {.protocol = "replicated", .ring_bits = 32, .frac_bits = 8}});
  return all;
}

}  // namespace tercet::testing
