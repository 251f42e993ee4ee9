#include <gmock/gmock.h>

#include <numeric>

#include "base/shapes.h"
#include "ring/arithmetic.h"
#include "ring/bilinear.h"
#include "ring/bit_planes.h"
#include "ring/kernels.h"
#include "ring/packing.h"
#include "support/errors.h"
#include "support/integers.h"

// The tuned kernels of every instruction set that this CPU runs, against exact integers.

namespace tercet::testing {
namespace {

using namespace ring;

class Kernel : public ::testing::TestWithParam<std::tuple<std::string, int>> {
 protected:
  Kernel() { use_instruction_set(std::get<0>(GetParam())); }
  ~Kernel() override { use_instruction_set(""); }

  RingTensor random(const Shape& shape) {
    return to_tensor(sample(k, element_count(shape), ++seed_), ring).reshape(shape);
  }

  template <class Exact>
  void expect(const RingTensor& got, const Shape& shape, Exact exact) const {
    ASSERT_EQ(got.shape(), shape);
    const Integers values = to_integers(got);
    for (std::int64_t i = 0; i < got.size(); ++i) {
      ASSERT_EQ(values[i], wrap(exact(i), size)) << "at " << position_in(shape, i);
    }
  }

  const int k = std::get<1>(GetParam());
  const Ring ring = Ring::bits(k);
  const Integer size = two_to(k);

 private:
  unsigned seed_ = 0;
};

std::string name_of(const ::testing::TestParamInfo<Kernel::ParamType>& test) {
  return std::get<0>(test.param) + "_" + std::to_string(std::get<1>(test.param));
}

TEST_P(Kernel, ElementwiseOperationsBroadcast) {
  const RingTensor x = random({3, 1, 67}), y = random({5, 1}), z = random({3, 1, 67});
  const Integers a = to_integers(x), b = to_integers(y), c = to_integers(z);
  const auto left = [&](std::int64_t i) { return a[i / 335 * 67 + i % 67]; };
  const auto right = [&](std::int64_t i) { return b[i / 67 % 5]; };
  expect(x + y, {3, 5, 67}, [&](auto i) { return left(i) + right(i); });
  expect(y - x, {3, 5, 67}, [&](auto i) { return right(i) - left(i); });
  expect(x * y, {3, 5, 67}, [&](auto i) { return left(i) * right(i); });
  expect(-x, x.shape(), [&](auto i) { return -a[i]; });
  add_product_to(z, x, x);
  expect(z, x.shape(), [&](auto i) { return c[i] + a[i] * a[i]; });
}

TEST_P(Kernel, ShiftsAndSums) {
  const RingTensor x = random({2, 37, 3});
  const Integers a = to_integers(x);
  for (const int bits : {1, k / 2, k - 1, k}) {
    expect(x << bits, x.shape(), [&](auto i) { return a[i] * two_to(bits); });
    expect(x >> bits, x.shape(), [&](auto i) { return modulo(a[i], two_to(k)) >> bits; });
  }
  for (const std::int64_t inner : {1, 3}) {
    expect(sum_middle(x.reshape({2, 111 / inner, inner})), {2, inner}, [&](auto i) {
      Integer sum = 0;
      for (std::int64_t j = 0; j < 111; j += inner) sum += a[i / inner * 111 + j + i % inner];
      return sum;
    });
  }
}

TEST_P(Kernel, MatrixProducts) {
  // Sizes on both sides of each block's edge.
  for (const auto& [m, d, n] : std::vector<std::array<std::int64_t, 3>>{{1, 1, 1},
                                                                        {5, 257, 35},
                                                                        {131, 3, 259},
                                                                        {4, 0, 2},
                                                                        {9, 513, 3},
                                                                        {1, 7, 1043},
                                                                        {2, 67, 1},
                                                                        {17, 6, 97}}) {
    const RingTensor x = random({m, d}), y = random({d, n});
    const Integers a = to_integers(x), b = to_integers(y);
    expect(Bilinear::matmul()(x, y), {m, n}, [&, d = d, n = n](auto i) {
      Integer sum = 0;
      for (std::int64_t j = 0; j < d; ++j) sum += a[i / n * d + j] * b[j * n + i % n];
      return sum;
    });
  }
}

TEST_P(Kernel, FewRowsTimesATranspose) {
  const RingTensor x = random({2, 37}), y = random({21, 37});
  const Integers a = to_integers(x), b = to_integers(y);
  expect(Bilinear::matmul({false, true})(x, y), {2, 21}, [&](auto i) {
    Integer sum = 0;
    for (std::int64_t j = 0; j < 37; ++j) sum += a[i / 21 * 37 + j] * b[i % 21 * 37 + j];
    return sum;
  });
}

TEST_P(Kernel, StacksOfMatricesBroadcast) {
  const RingTensor x = random({2, 1, 3, 4}), y = random({5, 4, 2});
  const Integers a = to_integers(x), b = to_integers(y);
  expect(Bilinear::matmul()(x, y), {2, 5, 3, 2}, [&](auto i) {
    Integer sum = 0;
    for (int j = 0; j < 4; ++j)
      sum += a[i / 30 * 12 + i / 2 % 3 * 4 + j] * b[i / 6 % 5 * 8 + j * 2 + i % 2];
    return sum;
  });
}

TEST_P(Kernel, ThreadedProductsAgreeWithSingleRows) {
  const RingTensor x = random({140, 40}), y = random({40, 270});
  const RingTensor all = Bilinear::matmul()(x, y);
  for (const std::int64_t row : {0, 127, 128, 139}) {
    EXPECT_EQ(to_integers(all.rows(row, 1)), to_integers(Bilinear::matmul()(x.rows(row, 1), y)));
  }
}

TEST_P(Kernel, Convolutions) {
  const RingTensor x = random({2, 4, 7, 21}), w = random({6, 2, 3, 2});
  const Integers a = to_integers(x), b = to_integers(w);
  const Window window{
      .strides = {2, 1}, .dilations = {1, 3}, .pads_before = {1, 0}, .pads_after = {2, 1}};
  expect(Bilinear::convolution(window, 2)(x, w), {2, 6, 4, 19}, [&](std::int64_t i) {
    const std::int64_t image = i / 456, filter = i / 76 % 6;
    Integer sum = 0;
    for (int tap = 0; tap < 12; ++tap) {
      const std::int64_t channel = filter / 3 * 2 + tap / 6;
      const std::int64_t row = i / 19 % 4 * 2 + tap / 2 % 3 - 1, column = i % 19 + 3L * (tap % 2);
      if (row < 0 || row >= 7 || column >= 21) continue;
      sum += a[((image * 4 + channel) * 7 + row) * 21 + column] * b[filter * 12 + tap];
    }
    return sum;
  });
}

TEST_P(Kernel, PlanesHoldEachBit) {
  for (const std::int64_t count : {1, 64, 1000}) {
    const RingTensor x = random({count});
    const Integers a = to_integers(x);
    const RingTensor planes = to_planes(x, k);
    for (int bit = 0; bit < k; ++bit) {
      const auto exact = [&](auto i) {
        return Integer(bit_test(modulo(a[i], two_to(k)), bit) ? 1 : 0);
      };
      expect(from_plane(planes.rows(bit, 1), ring, count), {count}, exact);
      expect(from_plane(to_plane(x, bit), ring, count), {count}, exact);
    }
  }
}

TEST_P(Kernel, APlaneChoosesTheElementsThatChange) {
  for (const std::int64_t count : {1, 100, 17000}) {
    const RingTensor x = random({count}), y = random({count}), plane = to_plane(random({count}), 1);
    const Integers a = to_integers(x), b = to_integers(y);
    const Integers bits = to_integers(from_plane(plane, ring, count));
    expect(times_plane(plane, x), {count}, [&](auto i) { return Integer(bits[i] * a[i]); });
    add_where(y, plane, x);
    reflect_where(y, plane, scalar(ring, 5));
    expect(y, {count}, [&](auto i) { return bits[i] == 1 ? Integer(5 - b[i] - a[i]) : b[i]; });
    reflect_where(y, plane, x);
    add_where(y, plane, scalar(ring, 5));
    expect(y, {count}, [&](auto i) { return Integer(b[i] + 2 * bits[i] * a[i]); });
    for (const int bit : {0, std::min(k, 32) - 1}) {
      EXPECT_EQ(to_integers(from_plane(to_planes(x, bit + 1).rows(bit, 1), ring, count)),
                to_integers(from_plane(to_plane(x, bit), ring, count)));
    }
  }
}

TEST_P(Kernel, AFieldOfBitsGoesIntoAnyRing) {
  for (const int width : {5, 32, 45, 64, 128, 200}) {
    const RingTensor x = to_tensor(sample(width, 70, 1), Ring::bits(width));
    const Integers a = to_integers(x);
    for (const int first : {0, 3, width - 1}) {
      expect(bits_of(x, ring, {scalar(x.ring(), -3), first, scalar(ring, 7)}), {70},
             [&](auto i) { return Integer((modulo(a[i] - 3, two_to(width)) >> first) + 7); });
    }
  }
}

TEST_P(Kernel, SumsWeightedByBitPlanes) {
  for (const std::int64_t count : {1, 65, 700}) {
    const RingTensor x = random({count}), table = random({5, k});
    const Integers a = to_integers(x), weights = to_integers(table);
    expect(weighted_sums(table, to_planes(x, k), count), {5, count}, [&](std::int64_t i) {
      const Integer bits = modulo(a[i % count], two_to(k));
      Integer sum = 0;
      for (int bit = 0; bit < k; ++bit)
        sum += bit_test(bits, bit) ? weights[i / count * k + bit] : 0;
      return sum;
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, Kernel,
                         ::testing::Combine(::testing::ValuesIn(instruction_sets()),
                                            ::testing::Values(8, 32, 45, 64, 100, 128, 200)),
                         name_of);

/// Each number of limbs that has kernels of its own, and the first that has none.
class SeveralLimbs : public Kernel {};

TEST_P(SeveralLimbs, ElementwiseOperations) {
  const RingTensor x = random({40, 1}), y = random({40}), z = random({40});
  const Integers a = to_integers(x), b = to_integers(y), c = to_integers(z);
  expect(x + y, {40, 40}, [&](auto i) { return a[i / 40] + b[i % 40]; });
  expect(y - x, {40, 40}, [&](auto i) { return b[i % 40] - a[i / 40]; });
  expect(x * y, {40, 40}, [&](auto i) { return a[i / 40] * b[i % 40]; });
  add_product_to(z, y, z);
  expect(z, {40}, [&](auto i) { return c[i] + b[i] * c[i]; });
  for (const int bits : {1, 63, 64, 65, k - 1, k, 2000}) {
    expect(y << bits, {40}, [&](auto i) { return b[i] * two_to(bits); });
    expect(y >> bits, {40}, [&](auto i) { return modulo(b[i], size) >> bits; });
  }
  expect(sum_middle(y.reshape({1, 40, 1})), {1, 1},
         [&](auto) { return std::accumulate(b.begin(), b.end(), Integer(0)); });
}

TEST_P(SeveralLimbs, MatrixProducts) {
  for (const auto& [m, d, n] : std::vector<std::array<std::int64_t, 3>>{{16, 259, 17}, {3, 5, 2}}) {
    const RingTensor x = random({m, d}), y = random({d, n});
    const Integers a = to_integers(x), b = to_integers(y);
    expect(Bilinear::matmul()(x, y), {m, n}, [&, d = d, n = n](auto i) {
      Integer sum = 0;
      for (std::int64_t j = 0; j < d; ++j) sum += a[i / n * d + j] * b[j * n + i % n];
      return sum;
    });
  }
  // Every digit is as large as it can be.
  const RingTensor largest = RingTensor::zeros(ring, {16, 600}) + scalar(ring, -1);
  expect(Bilinear::matmul()(largest, largest.reshape({600, 16})), {16, 16},
         [](auto) { return 600; });
}

TEST_P(SeveralLimbs, Convolutions) {
  const RingTensor x = random({2, 3, 5, 5}), w = random({16, 3, 3, 3});
  const Integers a = to_integers(x), b = to_integers(w);
  expect(Bilinear::convolution({{1, 1}, {1, 1}, {0, 0}, {0, 0}}, 1)(x, w), {2, 16, 3, 3},
         [&](std::int64_t i) {
           Integer sum = 0;
           for (int tap = 0; tap < 27; ++tap) {
             const std::int64_t row = i / 3 % 3 + tap / 3 % 3, column = i % 3 + tap % 3;
             sum += a[((i / 144 * 3 + tap / 9) * 5 + row) * 5 + column] * b[i / 9 % 16 * 27 + tap];
           }
           return sum;
         });
}

TEST_P(SeveralLimbs, DrawsTheSameElementsForTheSameCoins) {
  const Ring coins = Ring::bits(8 * static_cast<int>(ring.word_size()) + (k > 128 ? 128 : 0));
  const Integers a = sample(coins.width(), 300);
  const RingTensor stream = to_tensor(a, coins), x(ring, {300});
  const std::byte* next = stream.data();
  kernels_for(ring).draw(ring, x.data(), 300, [&](std::span<std::byte> bytes) {
    next = std::ranges::copy_n(next, std::ssize(bytes), bytes.begin()).in;
  });
  expect(x, {300}, [&](auto i) { return a[i]; });
  expect(convert(stream, ring), {300}, [&](auto i) { return a[i]; });
}

INSTANTIATE_TEST_SUITE_P(, SeveralLimbs,
                         ::testing::Combine(::testing::ValuesIn(instruction_sets()),
                                            ::testing::Values(65, 128, 129, 256, 300, 384, 448, 512,
                                                              513)),
                         name_of);

TEST(Packing, PutsWideElementsEndToEnd) {
  for (const int width : {57, 62, 63, 65, 66, 97, 127, 129, 136, 255, 511}) {
    for (const int count : {1, 10, 27}) {
      const Ring ring = Ring::bits(width);
      const RingTensor x = to_tensor(sample(width, count), ring);
      const Integers a = to_integers(x);
      const Buffer bytes = pack(x);
      Integer expected = 0, got = 0;
      for (int i = 0; i < count; ++i) expected += modulo(a[i], two_to(width)) * two_to(i * width);
      for (std::size_t i = bytes.size(); i-- > 0;)
        got = got * 256 + std::to_integer<int>(bytes.data()[i]);
      EXPECT_EQ(got, expected) << width;
      EXPECT_TRUE(
          std::ranges::equal(unpack(bytes, ring, x.shape()).buffer().span(), x.buffer().span()))
          << width;
    }
  }
}

TEST(AnyModulus, SumsAndProductsAreExact) {
  for (const char* text : {"2", "97", "0xFFFFFFFFFFFFFFC5", "2^64+13", "2^127-1",
                           "1000000000000000000000000000000", "2^1024-105"}) {
    const Ring ring = Ring::modulo(text);
    const Integers a = sample(ring.width() + 1, 36), b = sample(ring.width() + 1, 36, 2);
    const RingTensor x = to_tensor(a, ring).reshape({6, 6}), y = to_tensor(b, ring).reshape({6, 6});
    Integers expected(36);
    for (int i = 0; i < 36; ++i) {
      for (int j = 0; j < 6; ++j) expected[i] += a[i / 6 * 6 + j] * b[j * 6 + i % 6];
      expected[i] = wrap(expected[i] - a[i] * b[i] + 32 * a[i] - 1000, size_of(ring));
    }
    EXPECT_EQ(to_integers(Bilinear::matmul()(x, y) - x * y + (x << 5) + scalar(ring, -1000)),
              expected)
        << text;
  }
}

TEST(AnyModulus, ReducesNumbersOfEveryLength) {
  for (const char* text : {"2", "3", "2^63+1", "2^64-1", "2^64+1", "2^128-1", "2^128+1", "2^191+7",
                           "0xfedcba9876543210f0e1d2c3b4a5968778695a4b", "2^1024-1"}) {
    const Ring ring = Ring::modulo(text);
    const Integer size = size_of(ring);
    const auto expect = [&](const RingTensor& got, auto exact) {
      const Integers values = to_integers(got);
      for (std::size_t i = 0; i < values.size(); ++i)
        ASSERT_EQ(values[i], wrap(exact(i), size)) << text << " at " << i;
    };
    const Integers a = sample(ring.width() + 1, 200);
    const RingTensor x = to_tensor(a, ring), column = x.reshape({200, 1});
    expect(x * x, [&](auto i) { return a[i] * a[i]; });
    expect(column.rows(0, 8) + x, [&](auto i) { return a[i / 200] + a[i % 200]; });
    expect(column.rows(0, 8) - x, [&](auto i) { return a[i / 200] - a[i % 200]; });
    for (const int bits : {1, 63, 64, 65, 700, 2050}) {
      expect(x << bits, [&](auto i) { return a[i] * two_to(bits); });
      expect(x >> bits, [&](auto i) { return modulo(a[i], size) >> bits; });
    }
    const RingTensor largest = to_tensor(Integers(200, -1), ring);
    expect(sum_middle(largest.reshape({1, 200, 1})), [](auto) { return -200; });
    expect(Bilinear::matmul()(largest.reshape({1, 200}), largest.reshape({200, 1})),
           [](auto) { return 200; });

    // Stored material holds seeds, so a draw must go on giving the same element for its coins.
    const Ring coins = Ring::bits(8 * static_cast<int>(ring.word_size()) + 128);
    const Integers b = sample(coins.width(), 200);
    kernels_for(ring).draw(ring, x.data(), 200, [&](std::span<std::byte> bytes) {
      std::ranges::copy(to_tensor(b, coins).buffer().span(), bytes.begin());
    });
    expect(x, [&](auto i) { return modulo(b[i], size_of(coins)); });
  }
}

TEST(AnyModulus, IsReadAsPeopleWriteIt) {
  EXPECT_EQ(Ring::modulo("2^127-1"), Ring::modulo("170141183460469231731687303715884105727"));
  EXPECT_EQ(Ring::modulo("0097").name(), "the ring modulo 97");
  EXPECT_EQ(Ring::modulo("4294967296"), Ring::bits(32));
  for (const char* text :
       {"", "1", "-5", "1e9", "2^", "2^8-", "2^3-7", "2^1024+1", "2^99999999999", "12 3"}) {
    EXPECT_THAT([&] { Ring::modulo(text); }, IsRefused("2^127-1")) << text;
  }
}

TEST(SmallModulus, SumsAndProductsAreExactOnEveryInstructionSet) {
  for (const std::string& set : instruction_sets()) {
    use_instruction_set(set);
    for (const int p : {2, 37, 67, 127}) {
      const RingTensor column(Ring::small(p), {p, 1});
      std::iota(column.words<std::uint8_t>().begin(), column.words<std::uint8_t>().end(), 0);
      const RingTensor row = column.reshape({p}), result = column * row + column - row;
      for (int i = 0; i < p * p; ++i) {
        ASSERT_EQ(result.words<std::uint8_t>()[i], (i / p * (i % p) + i / p + p - i % p) % p)
            << set;
      }
    }
    use_instruction_set("");
  }
}

TEST(SmallModulus, DrawsWithoutBias) {
  // Of the 2^16 possible coins, each residue must get equally many, and the rest a new draw.
  constexpr int p = 37, coins = 1 << 16;
  std::vector<std::uint8_t> drawn(coins);
  std::uint16_t next = 0;
  int redrawn = 0;
  kernels_for(Ring::small(p))
      .draw(Ring::small(p), reinterpret_cast<std::byte*>(drawn.data()), coins,
            [&](std::span<std::byte> bytes) {
              auto* first = reinterpret_cast<std::uint16_t*>(bytes.data());
              if (bytes.size() == 2) {
                *first = 1;  // which gives the residue 0
                ++redrawn;
                return;
              }
              std::generate_n(first, bytes.size() / 2, [&] { return next++; });
            });
  EXPECT_EQ(redrawn, coins % p);
  for (int residue = 1; residue < p; ++residue)
    EXPECT_EQ(std::ranges::count(drawn, residue), coins / p);
}

TEST(Blank, SpreadsThroughEveryOperation) {
  const Ring ring = Ring::bits(64);
  const RingTensor blank = RingTensor::blank(ring, {4, 4}), zeros = RingTensor::zeros(ring, {4, 4});
  for (const RingTensor& result : {blank + zeros, zeros * blank, blank >> 1, blank.rows(1, 2),
                                   Bilinear::matmul()(zeros, blank), to_planes(blank, 5),
                                   concatenate(std::array{zeros, blank}, 1)}) {
    EXPECT_TRUE(result.is_blank());
  }
}

}  // namespace
}  // namespace tercet::testing
