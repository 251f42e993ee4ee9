#include "provider/material/material_file.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "base/files.h"
#include "provider/material/writer.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace tercet::provider {
namespace {

namespace fs = std::filesystem;
using ::testing::Each;
using testing::Fails;
using ::testing::HasSubstr;
using testing::IsRefused;
using ::testing::Not;

constexpr int runs = 3;
constexpr std::size_t page = 4096;

std::vector<std::byte> copy_of(std::span<const std::byte> bytes) {
  return {bytes.begin(), bytes.end()};
}

/// A store of three runs. The seed of run i is 16 times the letter 'A' + i.
class StoreTest : public ::testing::Test {
 protected:
  StoreTest() { write(path_); }

  static void add_run(StoreWriter& writer, int run) {
    std::array<std::byte, crypto::Key::size> seed{};
    seed.fill(static_cast<std::byte>('A' + run));
    writer.add_run(crypto::Key(seed), [&](Envelope envelope) {
      Buffer record(envelope.size);
      std::ranges::fill(record.span(), filling(run, envelope));
      return record;
    });
  }

  static std::byte filling(int run, Envelope envelope) {
    return static_cast<std::byte>(envelope.label + run);
  }

  void write(const fs::path& path, const std::string& id = "1") const {
    StoreWriter writer(path, {{"id", "0"}, {"role 1", "a=b"}}, runs, records_);
    writer.settle_term("id", id);
    for (int run = 0; run < runs; ++run) add_run(writer, run);
    writer.publish();
  }

  std::string contents() const { return read_file(path_, "store"); }
  void replace(const std::string& bytes) const { std::ofstream(path_, std::ios::binary) << bytes; }

  void check_everything() const {
    StoreFile file = StoreFile::open(path_);
    const MaterialFile store(file);
    for (int run = 0; run < runs; ++run) store.verify(run);
  }

  testing::ScratchFolder folder_;
  fs::path path_ = folder_ / "store";
  std::vector<Envelope> records_ = {{40, 10}, {0, 20}, {7, 30}};
};

TEST_F(StoreTest, GivesBackWhatWasWritten) {
  records_.push_back({600'000, 40});
  write(folder_ / "large");
  StoreFile file = StoreFile::open(folder_ / "large");
  MaterialFile store(file);
  EXPECT_EQ(store.terms(), (StoreTerms{{"id", "1"}, {"role 1", "a=b"}}));
  ASSERT_EQ(store.runs(), runs);
  for (int run = 0; run < runs; ++run) {
    store.verify(run);
    const auto material = store.spend(run);
    EXPECT_THAT(copy_of(material->stream_key().bytes()), Each(static_cast<std::byte>('A' + run)));
    for (const Envelope envelope : records_) {
      EXPECT_EQ(copy_of(material->next(envelope).span()),
                std::vector(envelope.size, filling(run, envelope)));
    }
    material->finish();
  }
}

TEST_F(StoreTest, IsPrivateAndAppearsOnlyWhenPublished) {
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::remove(path_);
  {
    StoreWriter writer(path_, {}, 1, records_);
    add_run(writer, 0);
    EXPECT_FALSE(fs::exists(path_));
  }
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(StoreTest, NeverReplacesAFile) {
  EXPECT_THAT([&] { write(path_); }, IsRefused("already exists"));
  fs::remove(path_);
  StoreWriter writer(path_, {}, 1, records_);
  add_run(writer, 0);
  replace("came first");
  EXPECT_THAT([&] { writer.publish(); }, IsRefused("already exists"));
  EXPECT_EQ(contents(), "came first");
}

TEST_F(StoreTest, RefusesADiskWithoutRoom) {
  EXPECT_THAT(
      [&] {
        StoreWriter(folder_ / "huge", {}, most_stored_runs, {{1ULL << 40, 0}});
      },
      IsRefused("MB free"));
}

TEST_F(StoreTest, HasOneUserAtATime) {
  {
    const StoreFile first = StoreFile::open(path_);
    EXPECT_THAT([&] { StoreFile::open(path_); }, IsRefused("in use"));
  }
  EXPECT_NO_THROW(StoreFile::open(path_));
}

TEST_F(StoreTest, MarksAndErasesBeforeARunIsUsed) {
  StoreFile file = StoreFile::open(path_);
  MaterialFile store(file);
  const auto material = store.spend(1);
  EXPECT_EQ(MaterialFile(file).position(), 2);
  EXPECT_THAT(contents(), Not(HasSubstr(std::string(16, 'A'))));
  EXPECT_THAT(contents(), Not(HasSubstr(std::string(16, 'B'))));
  EXPECT_THAT(contents(), HasSubstr(std::string(16, 'C')));
  for (const int run : {0, 1, runs}) {
    EXPECT_THAT([&] { store.spend(run); }, Fails(Failure::other, "spent or does not exist"));
  }
  material->stream_key();
  EXPECT_THAT([&] { material->stream_key(); }, Fails(Failure::other, "twice"));
}

TEST_F(StoreTest, ReleasesSpentAndSkippedRuns) {
  StoreFile probe = StoreFile::create(folder_ / "probe", page);
  std::array byte = {std::byte{1}};
  probe.write(0, byte);
  probe.release(0, page);
  probe.read(0, byte);
  if (byte[0] != std::byte{0}) GTEST_SKIP() << "this file system cannot punch holes";

  StoreFile file = StoreFile::open(path_);
  MaterialFile store(file);
  store.spend(1);
  EXPECT_EQ(contents().substr(2 * page, 2 * page), std::string(2 * page, '\0'));
  EXPECT_NO_THROW(store.verify(2));
}

TEST_F(StoreTest, StopsARunThatAsksForAnythingElse) {
  StoreFile file = StoreFile::open(path_);
  const auto material = MaterialFile(file).spend(0);
  EXPECT_THAT([&] { material->next({40, 11}); }, Fails(Failure::other, "another record"));
  EXPECT_THAT([&] { material->next({39, 10}); }, Fails(Failure::other, "another record"));
  EXPECT_THAT([&] { material->finish(); }, Fails(Failure::other, "did not use"));
  for (const Envelope envelope : records_) material->next(envelope);
  EXPECT_THAT([&] { material->next({0, 0}); }, Fails(Failure::other, "has less"));
}

TEST_F(StoreTest, FindsDamageToEveryByteInUse) {
  const std::string whole = contents();
  const std::size_t header_size = 48 + std::string("id=1\nrole 1=a=b\n").size() + Checksum::size;
  const std::size_t run_size = run_size_of(records_);
  const std::vector<std::pair<std::size_t, std::size_t>> parts = {
      {0, header_size}, {page, 8 + Checksum::size}, {2 * page, run_size}, {4 * page, run_size}};
  for (const auto& [start, size] : parts) {
    for (std::size_t offset = start; offset < start + size; ++offset) {
      std::string damaged = whole;
      damaged[offset] = static_cast<char>(damaged[offset] ^ 1 << offset % 8);
      replace(damaged);
      EXPECT_THAT([&] { check_everything(); }, IsRefused(path_.string())) << offset;
    }
  }
}

TEST_F(StoreTest, RefusesEveryOtherLength) {
  const std::string whole = contents();
  for (const std::size_t size : {0UL, 15UL, 20UL, 60UL, page, whole.size() - 1, whole.size() + 1}) {
    replace((whole + "x").substr(0, size));
    EXPECT_THAT([&] { check_everything(); }, IsRefused(path_.string())) << size;
  }
}

TEST_F(StoreTest, FindsARunFromAnotherPlaceOrStore) {
  const std::string whole = contents();
  replace(std::string(whole).replace(3 * page, page, whole.substr(2 * page, page)));
  EXPECT_THAT([&] { check_everything(); }, IsRefused("damaged in run 2"));

  write(folder_ / "other", "2");
  replace(whole.substr(0, 4 * page) + read_file(folder_ / "other", "store").substr(4 * page));
  EXPECT_THAT([&] { check_everything(); }, IsRefused("damaged in run 3"));
}

TEST_F(StoreTest, NamesALaterFormat) {
  replace(contents().replace(16, 1, "\x02"));
  EXPECT_THAT([&] { check_everything(); }, IsRefused("format version 2"));
}

}  // namespace
}  // namespace tercet::provider
