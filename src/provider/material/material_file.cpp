#include "provider/material/material_file.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/require.h"

namespace tercet::provider {
namespace {

constexpr std::int64_t seed_size = crypto::Key::size;
constexpr std::int64_t block_size = 256 << 10;

crypto::Key read_seed(const StoreFile& file, std::int64_t offset) {
  std::array<std::byte, seed_size> bytes{};
  file.read(offset, bytes);
  return crypto::Key(bytes);
}

[[noreturn]] void fail_to_fit(const StoreFile& file, const char* how) {
  fail(Failure::other, "the material {} {}; run `tercet preprocess` again with this Tercet",
       file.name(), how);
}

}  // namespace

StoredRun::StoredRun(StoreFile& file, const StoreHeader& header, std::int64_t run)
    : file_(file),
      start_(header.offset_of(run)),
      end_(header.offset_of(run + 1)),
      next_record_(start_ + seed_size),
      records_end_(start_ + header.run_size() - checksum_size),
      seed_(read_seed(file, start_)) {}

StoredRun::~StoredRun() { file_.release(start_, end_ - start_); }

crypto::Key StoredRun::stream_key() {
  std::optional<crypto::Key> seed = std::exchange(seed_, std::nullopt);
  if (!seed) fail(Failure::other, "internal error: a stored seed was asked for twice");
  return std::move(*seed);
}

Buffer StoredRun::next(Envelope expected) {
  RecordHead head{};
  const std::int64_t contents = next_record_ + std::ssize(head);
  if (std::cmp_greater(expected.size, records_end_ - contents)) {
    fail_to_fit(file_, "has less than the run needs");
  }
  file_.read(next_record_, head);
  if (head != head_of(expected)) fail_to_fit(file_, "has another record than the run needs");
  Buffer record(expected.size);
  file_.read(contents, record.span());
  next_record_ = contents + static_cast<std::int64_t>(expected.size);
  return record;
}

void StoredRun::finish() const {
  if (next_record_ != records_end_) fail_to_fit(file_, "has records that the run did not use");
}

MaterialFile::MaterialFile(StoreFile& file)
    : file_(file), header_(StoreHeader::read(file)), position_(header_.read_position(file)) {}

void MaterialFile::verify(std::int64_t run) const {
  ensure_unspent(run);
  const std::int64_t start = header_.offset_of(run);
  const std::int64_t end = start + header_.run_size() - checksum_size;
  Checksum checksum = header_.checksum_for(run);
  checksum.add(read_seed(file_, start).bytes());
  const Buffer block(block_size);
  for (std::int64_t offset = start + seed_size; offset < end; offset += block_size) {
    const std::span<std::byte> bytes = block.span().first(std::min(block_size, end - offset));
    file_.read(offset, bytes);
    checksum.add(bytes);
  }
  Checksum::Value stored{};
  file_.read(end, stored);
  if (stored != checksum.finish()) refuse_as_damaged(file_, fmt::format("run {}", run + 1));
}

std::unique_ptr<StoredRun> MaterialFile::spend(std::int64_t run) {
  ensure_unspent(run);
  // The mark goes first, so that a crash cannot leave a run that is erased but not spent.
  const std::int64_t first = std::exchange(position_, run + 1);
  header_.write_position(file_, position_);
  file_.sync();

  std::unique_ptr<StoredRun> spent(new StoredRun(file_, header_, run));
  for (std::int64_t each = first; each <= run; ++each) {
    file_.write(header_.offset_of(each), std::array<std::byte, seed_size>{});
  }
  file_.sync();
  // Earlier runs still take space if they were skipped, or if their process was killed.
  file_.release(header_.offset_of(0), header_.offset_of(run) - header_.offset_of(0));
  return spent;
}

void MaterialFile::ensure_unspent(std::int64_t run) const {
  ensure(run >= position_ && run < runs(), "a stored run is spent or does not exist");
}

}  // namespace tercet::provider
