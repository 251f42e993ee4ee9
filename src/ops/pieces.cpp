#include "ops/pieces.h"

#include <algorithm>
#include <array>

#include "base/require.h"
#include "ring/arithmetic.h"

namespace tercet::ops {

using ring::Bilinear;

int fine_scale(const Context& context) {
  return std::min((context.size_bits() - 6) / 2, std::clamp(context.frac_bits, 16, 64) + 12);
}

void require_function_room(const Context& context, const char* name) {
  require(context.frac_bits >= 4 && context.frac_bits <= 64,
          "{} needs from 4 to 64 fractional bits; choose --frac-bits in that range", name);
  require_room(context, 2 * context.frac_bits + 10, name);
}

Share whole(const Context& context, std::int64_t number) {
  return context.protocol.constant(scalar(context.protocol.ring(), number));
}

Share unit(const Context& context, int exponent) {
  return context.protocol.constant(power_of_two(context.protocol.ring(), exponent));
}

Share times(const Context& context, const Share& x, const Share& y) {
  const protocols::Product request{Bilinear::elementwise(), x, y};
  return context.protocol.multiply({&request, 1})[0];
}

Share shifted(const Context& context, const Share& x, int bits) {
  return bits <= 0 ? x << -bits : context.protocol.truncate(x, bits, context.rounding);
}

Share reached(const Context& context, const Share& x, int width) {
  return context.protocol.to_integer(context.protocol.sign(x, width));
}

std::vector<Share> rows_of(const Share& matrix, const Shape& shape) {
  std::vector<Share> rows(matrix.shape()[0]);
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = matrix.rows(i, 1).reshape(shape);
  return rows;
}

std::vector<Share> read(const Context& context, const Share& x, int width, const Table& table) {
  const auto columns = [&](std::int64_t start, std::int64_t count) {
    return ring::gather(table.values, Gather(table.values.shape()).slice(1, start, count));
  };
  const std::int64_t count = table.thresholds.size();
  const Share all =
      context.protocol.steps(x, width, table.thresholds, columns(1, count) - columns(0, count));
  return rows_of(all + context.protocol.constant(columns(0, 1)), x.shape());
}

RingTensor row_of(const std::vector<RingTensor>& elements) {
  RingTensor row(elements.at(0).ring(), {std::ssize(elements)});
  for (std::int64_t i = 0; i < row.size(); ++i) row.write({i, 1}, elements[i]);
  return row;
}

RingTensor table_of(const Ring& ring, const std::vector<Shape>& rows) {
  std::vector<RingTensor> elements;
  for (const Shape& row : rows) {
    for (const std::int64_t number : row) elements.push_back(scalar(ring, number));
  }
  return row_of(elements).reshape({std::ssize(rows), std::ssize(rows[0])});
}

bool interpolates(const Context& context) {
  return context.protocol.shifts_alone() && context.rounding == Rounding::stochastic;
}

Share resized(const Context& from, const Share& x, const Context& to, int dropped) {
  return from.protocol.resize(x, to.protocol, dropped);
}

Narrow interpolated(const Context& context, const Share& x, const FittedGrid& fit, int scale) {
  const int above_point = fit.whole_bits + 2;  // for the sign, and for a later extension
  const Context exact = context.in(fit.scale + above_point);
  const Context rounded = context.in(scale + above_point);
  const Share y = context.protocol.interpolate(x, fit.grid, exact.protocol);
  return {rounded, resized(exact, y, rounded, fit.scale - scale)};
}

Share polynomial(const Context& context, const Share& t, const RingTensor& coefficients) {
  const int fine = fine_scale(context);
  const std::int64_t degree = coefficients.size() - 1;
  Share powers = t.reshape({1, t.size()});  // row i is t^(i+1)
  for (std::int64_t known = 1; known < degree; known = powers.shape()[0]) {
    const Share highest = known == 1 ? powers : powers.rows(known - 1, 1);
    const Share lower = known == 1 ? powers : powers.rows(0, std::min(known, degree - known));
    const Share higher = shifted(context, times(context, lower, highest), fine);
    powers = concatenate(std::array{powers, higher}, 0);
  }
  const Share sum = powers.linear([&](const RingTensor& part) {
    const RingTensor row = coefficients[{1, degree}].reshape({1, degree});
    return Bilinear::matmul()(convert_signed(row, part.ring()), part);
  });
  return (shifted(context, sum, fine) + context.protocol.constant(coefficients[{0, 1}]))
      .reshape(t.shape());
}

Share times_factor(const Context& context, const Share& x, const Share& high, const Share& low) {
  const std::vector<Share> parts =
      context.protocol.multiply(std::array{protocols::Product{Bilinear::elementwise(), x, high},
                                           protocols::Product{Bilinear::elementwise(), x, low}});
  return parts[0] + shifted(context, parts[1], fine_scale(context) + factor_guard_bits);
}

}  // namespace tercet::ops
