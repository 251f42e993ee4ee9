#include <gmock/gmock.h>
#include <sys/resource.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/buffer.h"
#include "base/files.h"
#include "base/gather.h"
#include "base/threads.h"
#include "support/errors.h"
#include "support/scratch_folder.h"
#include "tercet/array.h"

namespace tercet::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

TEST(Array, RefusesAShapeThatDoesNotFit) {
  EXPECT_THAT([] { Array({2, 2}, std::vector{1, 2, 3}); }, IsRefused("4 elements, but 3"));
  EXPECT_THAT([] { Array({-1}, std::vector{1}); }, IsRefused("negative"));
  EXPECT_THAT([] { Array({1L << 32, 1L << 32}, std::vector<int>{}); }, IsRefused("2^40"));
}

TEST(Array, ConvertsToIntegersOnlyWithoutLoss) {
  EXPECT_THAT(Array({2}, std::vector{3.0, -0x1p63}).to_vector<std::int64_t>(),
              ElementsAre(3, INT64_MIN));
  for (const double bad : {0.5, 0x1p63, double{NAN}, HUGE_VAL}) {
    EXPECT_THAT(
        [&] {
          Array({1, 2}, std::vector{0.0, bad}).astype(DType::int64);
        },
        IsRefused("[0, 1]"));
  }
  EXPECT_THAT([] { Array::scalar(-1).astype(DType::uint64); }, IsRefused("uint64"));
  EXPECT_THAT([] { Array::scalar(2).astype(DType::boolean); }, IsRefused("bool"));
}

TEST(Array, RoundsToHalfPrecision) {
  const Array values({7}, std::vector{0.0, -1.5, 0.1, 65504.0, 65520.0, 0x1p-24, 2049.0});
  EXPECT_THAT(values.astype(DType::float16).to_vector<double>(),
              ElementsAre(0, -1.5, 0.0999755859375, 65504, HUGE_VAL, 0x1p-24, 2048));
}

TEST(Gather, MovesElementsAsNumPyDoes) {
  const Array x({2, 3}, std::vector<std::int16_t>{1, 2, 3, 4, 5, 6});
  const auto apply = [&](const Gather& gather) { return gather.apply(x).to_vector<int>(); };
  EXPECT_THAT(apply(Gather({2, 3}).transpose({1, 0})), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(apply(Gather({2, 3}).slice(1, 2, 2, -2)), ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(apply(Gather({2, 3}).take(0, {1, 1}).slice(1, 1, 1)), ElementsAre(5, 5));
  EXPECT_THAT(apply(Gather({2, 3}).pad({1, 0}, {0, 1})),
              ElementsAre(0, 0, 0, 0, 1, 2, 3, 0, 4, 5, 6, 0));
  EXPECT_THAT(apply(Gather({2, 1, 3}).broadcast_to({1, 2, 2, 3})),
              ElementsAre(1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6));
}

TEST(Buffer, LiveBuffersAreAlignedAndNeverOverlap) {
  std::vector<Buffer> live;
  for (std::size_t size = 1; size < 9'000'000; size = size * 3 / 2 + 1) {
    const Buffer freed(size);
    live.emplace_back(size);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(live.back().data()) % 64, 0);
    std::ranges::fill(live.back().span(), static_cast<std::byte>(live.size()));
  }
  for (std::size_t i = 0; i < live.size(); ++i) {
    EXPECT_EQ(std::ranges::count(live[i].span(), static_cast<std::byte>(i + 1)), live[i].size());
  }
}

TEST(Threads, RunEachTaskOnceAndPassOnAnError) {
  std::vector<std::atomic<int>> calls(900);
  parallel_for(
      30, [&](std::int64_t i) { parallel_for(30, [&](std::int64_t j) { ++calls[30 * i + j]; }); });
  EXPECT_EQ(std::count(calls.begin(), calls.end(), 1), 900);
  const auto failing = [](std::int64_t i) {
    if (i == 17) throw Error(Failure::range, "seventeen");
  };
  EXPECT_THAT([&] { parallel_for(100, failing); }, Fails(Failure::range, "seventeen"));
}

TEST(ThreadsDeathTest, AreBoundedByTheEnvironment) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, which has read nothing yet
  const auto exit_with_count = [](const char* variable) {
    setenv("TERCET_THREADS", variable, 1);
    try {
      std::_Exit(core_count());
    } catch (const Error& error) {
      std::fputs(error.what(), stderr);
      std::_Exit(0);
    }
  };
  EXPECT_EXIT(exit_with_count("1"), ::testing::ExitedWithCode(1), "");
  EXPECT_EXIT(exit_with_count("2x"), ::testing::ExitedWithCode(0), "TERCET_THREADS must be");
}

class LoweredLimit {
 public:
  LoweredLimit(int resource, rlim_t value) : resource_(resource) {
    getrlimit(resource, &old_);
    const rlimit lowered{std::min(value, old_.rlim_cur), old_.rlim_max};
    setrlimit(resource, &lowered);
  }
  ~LoweredLimit() { setrlimit(resource_, &old_); }

 private:
  int resource_;
  rlimit old_{};
};

TEST(Files, AppearOnlyWhenCommitted) {
  const ScratchFolder folder;
  write_file(folder / "a", "old");
  { const PendingFile dropped(folder / "a", "new"); }
  EXPECT_EQ(read_file(folder / "a", "file"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  PendingFile(folder / "a", "new").commit();
  EXPECT_EQ(read_file(folder / "a", "file"), "new");
}

TEST(Files, HaveNoNameUntilThenSoThatAKilledProcessLeavesNone) {
  const ScratchFolder folder;
  if (Descriptor(folder.path(), O_WRONLY | O_TMPFILE, 0600).number() < 0)
    GTEST_SKIP() << "this file system has no files without a name";
  const PendingFile pending(folder / "a", "secret");
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(Files, MayBePendingInGreaterNumberThanThereAreDescriptors) {
  const ScratchFolder folder;
  const LoweredLimit descriptors(RLIMIT_NOFILE, 32);
  std::vector<PendingFile> files;
  files.reserve(40);
  for (int i = 0; i < 40; ++i) files.emplace_back(folder / std::to_string(i), std::to_string(i));
  for (PendingFile& file : files) file.commit();
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 40);
  EXPECT_EQ(read_file(folder / "39", "file"), "39");
}

TEST(Files, ForTheOwnerOnlyTightenWhatTheyReplace) {
  const ScratchFolder folder;
  write_file(folder / "a", "old");
  fs::permissions(folder / "a", fs::perms::all);
  write_file(folder / "a", "new", Secrecy::owner_only);
  EXPECT_EQ(fs::status(folder / "a").permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Files, NameTheCauseOfAFailedWriteAndKeepTheOldContents) {
  const ScratchFolder folder;
  write_file(folder / "a", "old");
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::string message;
  try {
    const LoweredLimit size(RLIMIT_FSIZE, 2);
    write_file(folder / "a", "longer");
  } catch (const Error& error) {
    message = error.what();
  }
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(message, ::testing::EndsWith("/a: File too large"));
  EXPECT_EQ(read_file(folder / "a", "file"), "old");
}

TEST(Files, ThatDoNotFitInMemoryAreRefusedByName) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer ends the process when an allocation fails";
#endif
  const ScratchFolder folder;
  write_file(folder / "huge", "");
  fs::resize_file(folder / "huge", std::uintmax_t{64} << 30);  // sparse
  const LoweredLimit memory(RLIMIT_AS, rlim_t{32} << 30);
  if (rlimit now{}; getrlimit(RLIMIT_AS, &now) != 0 || now.rlim_cur == RLIM_INFINITY)
    GTEST_SKIP() << "an emulator ignores the limit";
  EXPECT_THAT([&] { read_file(folder / "huge", "model"); },
              IsRefused("huge: it does not fit in memory"));
}

TEST(Files, NeverReplaceAKey) {
  const ScratchFolder folder;
  const std::string key = "-----BEGIN PRIVATE KEY-----\n";
  write_file(folder / "key", key, Secrecy::owner_only, IfPresent::refuse);
  EXPECT_EQ(fs::status(folder / "key").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(folder / "key", folder / "link");
  EXPECT_THAT([&] { write_file(folder / "key", "x"); }, IsRefused("private key"));
  EXPECT_THAT([&] { write_file(folder / "link", "x"); }, IsRefused("private key"));

  PendingFile late(folder / "raced", "second", Secrecy::ordinary, IfPresent::refuse);
  write_file(folder / "raced", "first");
  EXPECT_THAT([&] { late.commit(); }, IsRefused("already exists"));
  EXPECT_EQ(read_file(folder / "raced", "file") + read_file(folder / "key", "key"), "first" + key);
}

TEST(Files, NameWhatIsWrongWithAPath) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { read_file(folder / "none", "plan"); }, IsRefused("No such file"));
  EXPECT_THAT([&] { read_file(folder.path(), "plan"); }, IsRefused("directory"));
  EXPECT_THAT([&] { write_file(folder / "none/a", ""); }, IsRefused("no folder"));
}

}  // namespace
}  // namespace tercet::testing
