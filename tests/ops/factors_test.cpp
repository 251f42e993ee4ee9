#include "tercet/factors.h"

#include "support/errors.h"
#include "support/on_shares.h"

namespace tercet::testing {
namespace {

using Factors = OnShares;

TEST_P(Factors, KeepTheirPrecisionHoweverSmallOrLarge) {
  const int half = std::min((k - 3) / 8 * 4, 64);
  const double most = std::min(largest / 2, 0x1p52 * unit);
  Numbers values, factors;
  for (const double size : both_signs({0, 1e-15, 3e-9, 1e-5, 0.3, 0.5, 1, 7, 1234.5, most / 3})) {
    const double edge = most / std::max(std::fabs(size), 1.0) / 1.2;
    for (const double x : {0.0, edge, -edge, uniform(-edge, edge), uniform(-1, 1)}) {
      values.push_back(on_grid(x));
      factors.push_back(size);
    }
  }
  const Tensor digits = session.share(factor_digits(Array({std::ssize(factors)}, factors)));
  const Numbers results = reveal(scale(share(values), digits));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double wanted = values[i] * factors[i];
    const double error = 2 * unit + std::ldexp(std::fabs(values[i]), -2 * half);
    EXPECT_NEAR(results[i], wanted, error + 1e-15 * std::fabs(wanted))
        << values[i] << " times " << factors[i];
  }
}

INSTANTIATE_TEST_SUITE_P(, Factors, ::testing::ValuesIn(various_settings()), name_of_settings);

TEST(Factor, TheGuardStopsOnlyAProductThatDoesNotFit) {
  Session session = Session::local({.range = ValueRange::network});
  const auto product = [&](double x, double factor) {
    const Tensor digits = session.share(factor_digits(Array::scalar(factor)));
    return session.reveal(scale(session.share(Array::scalar(x)), digits)).to_vector<double>()[0];
  };
  EXPECT_NEAR(product(3e6, -1e7), -3e13, 1);
  EXPECT_NEAR(product(3e13, 1e-13), 3, 1e-3);
  for (const double x : {4e6, -4e6, 0x1p48 / 1e7}) {
    EXPECT_THAT([&] { product(x, 1e7); }, Fails(Failure::range, "the guard found"));
  }
}

TEST(Factor, WhatIsNoFactorIsRefused) {
  EXPECT_THAT([] { factor_digits(Array::scalar(0x1p62)); }, IsRefused("not below 2^62"));
  const Tensor x = constant(Array::scalar(1.0));
  EXPECT_THAT([&] { scale(x, x); }, IsRefused("the digits that factor_digits gives"));
}

}  // namespace
}  // namespace tercet::testing
