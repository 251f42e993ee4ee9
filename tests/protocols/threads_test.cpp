#include <gmock/gmock.h>

#include "base/tally.h"
#include "crypto/stream.h"
#include "harness.h"
#include "ring/arithmetic.h"

// How finely work is divided, by counting the tasks that are offered to the threads.

namespace tercet::testing {
namespace {

using ring::RingTensor;

std::int64_t tasks_in(const std::function<void()>& work) {
  const std::int64_t before = tally.tasks;
  work();
  return tally.tasks - before;
}

TEST(Tasks, ALongPassHasOneForEachHalfMegabyte) {
  const RingTensor x = RingTensor::zeros(ring::Ring::bits(64), {1 << 20});
  std::array<std::byte, crypto::Key::size> key{};
  crypto::Stream(crypto::Key(key)).fill(x.buffer().span());
  RingTensor y;
  EXPECT_EQ(tasks_in([&] { y = convert((x + x) >> 1, ring::Ring::bits(32)); }), 3 * 16);
  EXPECT_TRUE(
      std::ranges::equal(y.words<std::uint32_t>(), x.words<std::uint64_t>(), {}, {},
                         [](std::uint64_t word) { return static_cast<std::uint32_t>(word); }));
  EXPECT_EQ(tasks_in([&] { y = x[{0, ring::tile_size}] << 1; }), 0);
}

TEST(Tasks, AStreamIsTheSameInOneDrawAndInMany) {
  std::array<std::byte, crypto::Key::size> key{};
  const Buffer whole(3 << 20), parts(whole.size());
  crypto::Stream(crypto::Key(key)).fill(whole.span());
  crypto::Stream stream{crypto::Key(key)};
  for (std::size_t at = 0; at < parts.size(); at += 4096)
    stream.fill(parts.span().subspan(at, 4096));
  EXPECT_TRUE(std::ranges::equal(whole.span(), parts.span()));
}

TEST(Tasks, ComparisonsHaveSomeForEachTileAtEachRole) {
  constexpr std::int64_t tiles = 16;
  // The provider makes tables, and each holder reads them and merges twice. Keys go 256 at a time.
  for (const auto& [protocol, each] :
       {std::pair{"beaver", 7}, {"replicated", 7}, {"fss", 3 * 32}}) {
    Harness harness({protocol, 32, 0});
    const RingTensor zeros = RingTensor::zeros(harness.ring(), {tiles * ring::tile_size});
    EXPECT_EQ(tasks_in([&] { harness.run({zeros}, sign_as_integer(31)); }), tiles * each)
        << protocol;
  }
}

}  // namespace
}  // namespace tercet::testing
