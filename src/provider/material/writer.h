#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "crypto/key.h"
#include "provider/links.h"
#include "provider/material/format.h"
#include "provider/material/locked_file.h"

namespace tercet::provider {

/// Writes one holder's store, a record at a time. Nothing is left of it unless it is published.
class StoreWriter {
 public:
  /// Every run has the envelopes `records`. Refuses a path that exists, and a disk without room.
  StoreWriter(const std::filesystem::path& path, StoreTerms terms, std::int64_t runs,
              std::vector<Envelope> records);

  std::int64_t file_size() const { return header_.file_size(); }

  /// Before the first run, gives a term that was not yet known a value of the same length.
  void settle_term(const std::string& subject, const std::string& value);

  /// Calls `receive` for each record in turn. After the last run, all is on the disk.
  void add_run(const crypto::Key& seed, const std::function<Buffer(Envelope)>& receive);

  void publish();

 private:
  std::vector<Envelope> records_;
  StoreHeader header_;
  StoreFile file_;
  std::int64_t written_ = 0;
};

}  // namespace tercet::provider
