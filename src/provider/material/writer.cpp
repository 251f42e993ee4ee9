#include "provider/material/writer.h"

#include <utility>

#include "base/require.h"

namespace tercet::provider {

StoreWriter::StoreWriter(const std::filesystem::path& path, StoreTerms terms, std::int64_t runs,
                         std::vector<Envelope> records)
    : records_(std::move(records)),
      header_(std::move(terms), runs, run_size_of(records_)),
      file_(StoreFile::create(path, header_.file_size())) {}

void StoreWriter::settle_term(const std::string& subject, const std::string& value) {
  StoreTerms terms = header_.terms();
  ensure(written_ == 0 && terms.at(subject).size() == value.size(), "a store's layout is fixed");
  terms[subject] = value;
  header_ = StoreHeader(std::move(terms), header_.runs(), header_.run_size());
}

void StoreWriter::add_run(const crypto::Key& seed, const std::function<Buffer(Envelope)>& receive) {
  ensure(written_ < header_.runs(), "a store was given more runs than it holds");
  std::int64_t offset = header_.offset_of(written_);
  Checksum checksum = header_.checksum_for(written_);
  const auto append = [&](std::span<const std::byte> bytes) {
    checksum.add(bytes);
    file_.write(offset, bytes);
    offset += std::ssize(bytes);
  };
  append(seed.bytes());
  for (const Envelope envelope : records_) {
    const Buffer record = receive(envelope);
    ensure(record.size() == envelope.size, "a record does not fit its envelope");
    append(head_of(envelope));
    append(record.span());
  }
  file_.write(offset, checksum.finish());

  if (++written_ < header_.runs()) return;
  header_.write(file_);
  header_.write_position(file_, 0);
  file_.sync();
}

void StoreWriter::publish() {
  ensure(written_ == header_.runs(), "a store is published only when it is whole");
  file_.publish();
}

}  // namespace tercet::provider
