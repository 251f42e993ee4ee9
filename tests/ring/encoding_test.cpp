#include "ring/encoding.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>

#include "ring/arithmetic.h"
#include "ring/packing.h"
#include "support/errors.h"
#include "support/integers.h"

namespace tercet::testing {
namespace {

using namespace ring;
using ::testing::ElementsAre;

/// RapidCheck with a fixed seed, so that a failure repeats.
template <class Property>
void expect_property(Property property) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = 500;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

int any_from(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

TEST(Packing, PutsEachElementsBitsEndToEnd) {
  expect_property([] {
    const int width = any_from(1, any_from(0, 1) == 0 ? 64 : 300);
    const Integers values = sample(width, any_from(0, 90));
    const RingTensor x = to_tensor(values, Ring::bits(width));
    const Buffer bytes = pack(x);
    Integer expected = 0, got = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      expected += modulo(values[i], two_to(width)) << (i * width);
    }
    for (std::size_t i = 0; i < bytes.size(); ++i)
      got += Integer(static_cast<int>(bytes.data()[i])) << (8 * i);
    RC_ASSERT(bytes.size() == (values.size() * width + 7) / 8);
    RC_ASSERT(got == expected);
    RC_ASSERT(to_integers(unpack(bytes, x.ring(), x.shape())) == values);
  });
}

TEST(Conversion, KeepsUnsignedAndSignedValues) {
  expect_property([] {
    const Ring from = Ring::bits(any_from(1, 200)), to = Ring::bits(any_from(1, 200));
    const Integers values = sample(from.width(), 11);
    const Integers converted = to_integers(convert(to_tensor(values, from), to));
    for (std::size_t i = 0; i < values.size(); ++i) {
      RC_ASSERT(converted[i] == wrap(modulo(values[i], size_of(from)), size_of(to)));
    }
    RC_ASSERT(to.width() < from.width() ||
              to_integers(convert_signed(to_tensor(values, from), to)) == values);
  });
}

TEST(Encoding, RoundsToTheNearestUnit) {
  const Array values({4}, std::vector{1.5, -1.5, 0.3, -0x1p-6});
  for (const int width : {8, 32, 50, 64, 100, 128, 1024}) {
    const RingTensor x = encode(values, Ring::bits(width), 4, width - 2, "x");
    EXPECT_THAT(to_integers(x), ElementsAre(24, -24, 5, 0));
    EXPECT_THAT(decode(x, 4, DType::float32, "x").to_vector<double>(),
                ElementsAre(1.5, -1.5, 0.3125, 0));
  }
}

TEST(Encoding, KeepsEveryBitOfAnInteger) {
  const std::vector<std::int64_t> values{(1L << 62) - 1, 1 - (1L << 62), 16777217};
  const RingTensor x = encode(Array({3}, values), Ring::bits(64), 0, 62, "x");
  EXPECT_EQ(decode(x, 0, DType::int64, "x").to_vector<std::int64_t>(), values);
  EXPECT_THAT([&] { decode(x, 0, DType::int32, "y"); }, Fails(Failure::range, "y at [0]"));
}

TEST(Encoding, CentresTheNumbersOfAnyModulus) {
  const auto round_trip = [](const char* modulus, std::int64_t value) {
    const RingTensor x = encode(Array::scalar(value), Ring::modulo(modulus), 0, whole_ring, "x");
    EXPECT_THAT(to_integers(x), ElementsAre(value));
    EXPECT_THAT(decode(x, 0, DType::int64, "x").to_vector<std::int64_t>(), ElementsAre(value));
  };
  for (const std::int64_t value : {48, -48, 0}) round_trip("97", value);
  for (const std::int64_t value : {127, -128}) round_trip("256", value);
  for (const char* modulus : {"2^64", "2^64+13", "2^200"}) {
    for (const std::int64_t value : {INT64_MAX, INT64_MIN}) round_trip(modulus, value);
  }
  EXPECT_THAT([&] { round_trip("97", 49); }, IsRefused("half its size; choose a larger --modulus"));
  EXPECT_THAT([&] { round_trip("256", 128); }, IsRefused("half its size; choose a larger --ring"));
}

TEST(Encoding, NamesThePositionOfABadValueAndNotTheValue) {
  const auto with = [](auto bad) {
    return [=] {
      encode(Array({2, 2}, std::vector<decltype(bad)>{0, 0, bad, 0}), Ring::bits(64), 16, 62, "x");
    };
  };
  EXPECT_THAT(with(NAN), IsRefused("x at [1, 0] is NaN"));
  EXPECT_THAT(with(-HUGE_VAL), IsRefused("x at [1, 0] is infinite"));
  EXPECT_THAT(with(-0x1p46), IsRefused("x at [1, 0] is out of range: in the 64-bit ring with 16 "
                                       "fractional bits its size must be below 2^46;"));
  EXPECT_THAT(with(INT64_MIN), IsRefused("out of range"));
  EXPECT_THAT(with(UINT64_MAX), IsRefused("out of range"));
  EXPECT_NO_THROW(with(0x1p46 - 1)());
}

}  // namespace
}  // namespace tercet::testing
