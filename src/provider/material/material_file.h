#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/buffer.h"
#include "crypto/key.h"
#include "provider/material.h"
#include "provider/material/format.h"
#include "provider/material/locked_file.h"

namespace tercet::provider {

/// A run that has been marked as spent. It reads one record at a time, and gives its disk space
/// back when it is destroyed. Its file must outlive it.
class StoredRun final : public Material {
 public:
  StoredRun(const StoredRun&) = delete;
  StoredRun& operator=(const StoredRun&) = delete;
  ~StoredRun() override;

  crypto::Key stream_key() override;
  Buffer next(Envelope expected) override;

  /// It is an error if a record is left.
  void finish() const;

 private:
  friend class MaterialFile;
  StoredRun(StoreFile& file, const StoreHeader& header, std::int64_t run);

  StoreFile& file_;
  std::int64_t start_;
  std::int64_t end_;
  std::int64_t next_record_;
  std::int64_t records_end_;
  std::optional<crypto::Key> seed_;
};

/// One holder's material for several runs, which count from 0. Only `spend` changes the file.
class MaterialFile {
 public:
  /// Refuses a file that is not a whole store. It does not read the runs.
  explicit MaterialFile(StoreFile& file);

  const StoreTerms& terms() const { return header_.terms(); }
  std::int64_t runs() const { return header_.runs(); }
  /// The first run that is not spent, or `runs()`.
  std::int64_t position() const { return position_; }

  /// Reads all of a run, and refuses it if it is damaged.
  void verify(std::int64_t run) const;

  /// Marks `run` and all before it as spent and erases their seeds, durably, before it returns.
  std::unique_ptr<StoredRun> spend(std::int64_t run);

 private:
  void ensure_unspent(std::int64_t run) const;

  StoreFile& file_;
  StoreHeader header_;
  std::int64_t position_;
};

}  // namespace tercet::provider
