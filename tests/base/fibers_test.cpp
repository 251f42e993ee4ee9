#include "base/fibers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <string>

namespace tercet {
namespace {

TEST(Fibers, TakeTurnsInTheOrderInWhichTheyWaited) {
  Fibers fibers;
  std::string turns;
  const auto task = [&](char name, int rounds) {
    return [&, name, rounds] {
      for (int round = 0; round < rounds; ++round) {
        turns += name + std::to_string(fibers.number());
        fibers.next_round();
      }
    };
  };
  fibers.start(task('a', 1));
  fibers.start([&] {
    fibers.start(task('c', 3));
    task('b', 2)();
  });
  fibers.next_round();
  fibers.start(task('d', 1));  // takes the number of a
  while (fibers.size() > 0) fibers.next_round();
  EXPECT_EQ(turns, "a0c2b1c2b1d0c2");
}

TEST(Fibers, ReuseOneStackForTasksThatFollowEachOther) {
  Fibers fibers;
  int highest = 0;
  for (int task = 0; task < 100'000; ++task) {
    fibers.start([&] {
      fibers.next_round();
      highest = std::max(highest, fibers.number());
    });
    fibers.next_round();
  }
  EXPECT_EQ(highest, 0);
}

TEST(Fibers, PassOnAnErrorAndUnwindTheOthersWhenCancelled) {
  Fibers fibers;
  const auto held = std::make_shared<int>();
  fibers.start([&] {
    fibers.next_round();
    throw std::runtime_error("failed");
  });
  fibers.start([&, held] {
    while (held) fibers.next_round();
  });
  EXPECT_THROW(fibers.next_round(), std::runtime_error);
  EXPECT_EQ(held.use_count(), 2);
  fibers.cancel();
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_EQ(fibers.size(), 0);
}

TEST(Fibers, CallBackOnTheThreadsStackWithoutGivingUpTheTurn) {
  Fibers fibers;
  const auto depth_from = [](const void* frame) {
    return std::abs(static_cast<const char*>(frame) -
                    static_cast<char*>(__builtin_frame_address(0)));
  };
  const void* const outside = __builtin_frame_address(0);
  int turns = 0;
  fibers.start([&] {
    fibers.next_round();
    ++turns;
  });
  fibers.start([&] {
    fibers.start([&] {
      call_on_thread_stack([&] { EXPECT_LT(depth_from(outside), 65536); });
      EXPECT_GT(depth_from(outside), 65536);
      EXPECT_THROW(call_on_thread_stack([] { throw std::runtime_error("stop"); }),
                   std::runtime_error);
    });
  });
  EXPECT_EQ(turns, 0);
  fibers.next_round();
  EXPECT_EQ(turns, 1);
}

}  // namespace
}  // namespace tercet
