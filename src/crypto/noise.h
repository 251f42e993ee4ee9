#pragma once

#include <cstdint>
#include <vector>

// Noise for differential privacy, on the integers and from this role's own randomness. Each number
// is within a statistical distance of 2^-52 of its distribution, and its time does not depend on
// it.

namespace tercet::crypto {

constexpr double largest_noise_scale = 0x1p50;
/// No number is larger than so many times its scale, plus 1.
constexpr double noise_reach = 128;

/// The chance of x is in proportion to exp(-|x| / `scale`).
std::vector<std::int64_t> discrete_laplace(double scale, std::int64_t count);
/// The chance of x is in proportion to exp(-x² / (2·`scale`²)).
std::vector<std::int64_t> discrete_gaussian(double scale, std::int64_t count);

}  // namespace tercet::crypto
