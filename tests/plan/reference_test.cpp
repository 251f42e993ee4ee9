#include "plan/reference.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <vector>

#include "tercet/functions.h"

namespace tercet::plan {
namespace {

using ::testing::NanSensitiveDoubleNear;
using ::testing::Pointwise;

using Numbers = std::vector<double>;
using Function = std::function<Tensor(const Tensor&)>;

const double nan = std::nan("");

Array floats(const Numbers& numbers) { return {{std::ssize(numbers)}, numbers}; }
Array integers(const Numbers& numbers) { return floats(numbers).astype(DType::int64); }

Numbers values_of(const Function& function, const Array& x, double tie_margin = 0) {
  PlanBuilder builder;
  const Dims dims(x.shape().begin(), x.shape().end());
  builder.output("y", function(builder.input("x", x.dtype(), dims, "alice")), {"alice"});
  return plan::evaluate_in_double(builder.build(), {{"x", x}}, tie_margin)
      .at("y")
      .to_vector<double>();
}

auto Are(const Numbers& numbers) { return Pointwise(NanSensitiveDoubleNear(1e-6), numbers); }

Tensor number(double x) { return constant(Array::scalar(x)); }

TEST(Reference, ComputesFunctions) {
  const auto of = [](Tensor (*function)(const Tensor&)) {
    return values_of(function, floats({-1, 2}));
  };
  EXPECT_THAT(of(tercet::reciprocal), Are({-1, 0.5}));
  EXPECT_THAT(of(tercet::sqrt), Are({nan, 1.4142136}));
  EXPECT_THAT(of(tercet::rsqrt), Are({nan, 0.7071068}));
  EXPECT_THAT(of(tercet::exp), Are({0.3678794, 7.3890561}));
  EXPECT_THAT(of(tercet::log), Are({nan, 0.6931472}));
  EXPECT_THAT(of(tercet::sin), Are({-0.8414710, 0.9092974}));
  EXPECT_THAT(of(tercet::cos), Are({0.5403023, -0.4161468}));
  EXPECT_THAT(of(tercet::sigmoid), Are({0.2689414, 0.8807971}));
  EXPECT_THAT(of(tercet::tanh), Are({-0.7615942, 0.9640276}));
  EXPECT_THAT(of(tercet::erf), Are({-0.8427008, 0.9953223}));
  EXPECT_THAT(of(tercet::silu), Are({-0.2689414, 1.7615942}));
  EXPECT_THAT(of([](const Tensor& x) { return gelu(x); }), Are({-0.1586553, 1.9544997}));
  EXPECT_THAT(of([](const Tensor& x) { return gelu(x, Gelu::tanh); }),
              Are({-0.1588080, 1.9545977}));
  EXPECT_THAT(of([](const Tensor& x) { return pow(number(4), x); }), Are({0.25, 16}));
  EXPECT_THAT(of([](const Tensor& x) { return divide(number(3), x); }), Are({-3, 1.5}));
  EXPECT_THAT(values_of(softplus, floats({-1, 1000})), Are({0.3132617, 1000}));
}

TEST(Reference, RoundsAndWrapsAsCDoes) {
  const auto to = [](DType dtype) { return [dtype](const Tensor& x) { return cast(x, dtype); }; };
  EXPECT_THAT(values_of(to(DType::int32), floats({-2.7, 0.9, 3})), Are({-2, 0, 3}));
  EXPECT_THAT(values_of(to(DType::int8), integers({127, 128, -129, -128})),
              Are({127, -128, 127, -128}));
  EXPECT_THAT(values_of(to(DType::uint8), integers({255, 256, -1})), Are({255, 0, 255}));
  EXPECT_THAT(values_of(to(DType::boolean), floats({0, -0.5})), Are({0, 1}));
  EXPECT_THAT(values_of([](const Tensor& x) { return floor(x) + sign(x); }, floats({-2.5, 0, 2.5})),
              Are({-4, 0, 3}));
  const Tensor two = constant(integers({2}));
  EXPECT_THAT(values_of([&](const Tensor& x) { return trunc_divide(x, two); }, integers({-7, 7})),
              Are({-3, 3}));
}

TEST(Reference, ComparesAndSelects) {
  const auto of = [](const Function& function) { return values_of(function, floats({-1, 1, 3})); };
  const Tensor one = number(1);
  EXPECT_THAT(of([&](const Tensor& x) { return less(x, one); }), Are({1, 0, 0}));
  EXPECT_THAT(of([&](const Tensor& x) { return not_equal(x, one); }), Are({1, 0, 1}));
  EXPECT_THAT(of([&](const Tensor& x) { return logical_xor(less(x, one), less_equal(x, one)); }),
              Are({0, 1, 0}));
  EXPECT_THAT(of([&](const Tensor& x) { return logical_and(less(x, one), less_equal(x, one)); }),
              Are({1, 0, 0}));
  EXPECT_THAT(of([&](const Tensor& x) { return where(less(x, one), abs(x) * 5, minimum(x, one)); }),
              Are({5, 1, 1}));
}

TEST(Reference, WorksAlongTheFirstAxis) {
  const Array table = floats({3, 1, 1, 5, 1, 5}).reshape({3, 2});
  const auto of = [&](const Function& function) { return values_of(function, table); };
  EXPECT_THAT(of([](const Tensor& x) { return min(x, {0}); }), Are({1, 1}));
  EXPECT_THAT(of([](const Tensor& x) { return argmin(x, 0); }), Are({1, 0}));
  EXPECT_THAT(of([](const Tensor& x) { return argmin(x, 0, KeepDims::no, Ties::last); }),
              Are({2, 0}));
  EXPECT_THAT(of([](const Tensor& x) { return cumsum(x, 0); }), Are({3, 1, 4, 6, 5, 11}));
  EXPECT_THAT(of([](const Tensor& x) { return sort(x, 0); }), Are({1, 1, 1, 5, 3, 5}));
  EXPECT_THAT(of([](const Tensor& x) { return top_k(x, 2, 0).indices; }), Are({0, 1, 1, 2}));
  EXPECT_THAT(of([](const Tensor& x) { return softmax(x + 1000, 0); }),
              Are({0.7869860, 0.0090747, 0.1065070, 0.4954626, 0.1065070, 0.4954626}));
  EXPECT_THAT(of([](const Tensor& x) { return slice(log_softmax(x, 0), 0, 0, 1); }),
              Are({-0.2395448, -4.7022633}));
  EXPECT_THAT(of([](const Tensor& x) { return layer_norm(x, {0}, 1.0 / 9); }),
              Are({4.0 / 3, -1.3926212, -2.0 / 3, 0.6963106, -2.0 / 3, 0.6963106}));
}

TEST(Reference, LooksUpFromEitherEndAndNotBeyond) {
  const Tensor table = constant(floats({1, 2, 3, 4, 5, 6}).reshape({3, 2}));
  EXPECT_THAT(values_of([&](const Tensor& x) { return take(table, x); }, integers({1, -1, 3, -4})),
              Are({3, 4, 5, 6, nan, nan, nan, nan}));
  EXPECT_THAT(values_of([&](const Tensor& x) { return take_along_axis(table, x, 1); },
                        integers({1, 0, -1}).reshape({3, 1})),
              Are({2, 3, 6}));
}

TEST(Reference, MultipliesMatricesThatAreLargerThanABlock) {
  constexpr std::int64_t size = 131;
  Numbers row, matrix, expected(size);
  for (std::int64_t k = 0; k < size; ++k) {
    row.push_back(static_cast<double>(k % 7));
    for (std::int64_t j = 0; j < size; ++j) {
      matrix.push_back(static_cast<double>((3 * k + j) % 11));
      expected[j] += row.back() * matrix.back();
    }
  }
  const Tensor right = constant(floats(matrix).reshape({size, size}));
  EXPECT_THAT(values_of([&](const Tensor& x) { return matmul(x, right); }, floats(row)),
              Are(expected));
}

TEST(Reference, LeavesNearTiesOpenWithAllThatDependsOnThem) {
  const auto of = [](const Function& function) {
    return values_of(function, floats({1.001, 1.002, 2.5}), 0.01);
  };
  EXPECT_THAT(of([](const Tensor& x) { return floor(x); }), Are({nan, nan, 2}));
  EXPECT_THAT(of([](const Tensor& x) { return argsort(x); }), Are({nan, nan, 2}));
  EXPECT_THAT(of([](const Tensor& x) { return argmin(x, 0); }), Are({nan}));
  EXPECT_THAT(of([](const Tensor& x) { return where(logical_not(less(x, number(1))), x, -x); }),
              Are({nan, nan, 2.5}));
  EXPECT_THAT(values_of([](const Tensor& x) { return argmax(x, 0); }, integers({500, 501}), 0.01),
              Are({1}));
}

}  // namespace
}  // namespace tercet::plan
