#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "provider/links.h"
#include "provider/material/checksum.h"
#include "provider/material/locked_file.h"

// Where things are in a store of material, in version 1. Numbers are unsigned, 64 bits wide and
// little-endian. The header, the position and each run start at a multiple of 4096 bytes, with
// zeros between them.
//
//     Header    "tercet material\n", the version, the number of runs, the size of a run,
//               the size of the terms, the terms, and a checksum of all these
//     Position  the number of spent runs, and a checksum
//     Each run  a seed of 16 bytes, each record's size, label and bytes, and a checksum
//
// The terms are sorted lines of `subject=value`. They name the `dealing` (128 random bits, the same
// at all holders), the `holder`, the `plan`, the `batch` or for training the `steps`, the settings,
// each role with its key, and the `recipe`. That is a SHA-256 of the sizes and labels of all
// holders' records for one run. It does not cover what a record's bytes mean, so a change to that,
// such as another hash in the keys of `fss`, needs a new version.
//
// A checksum is the AES-128-GMAC tag under a key and a nonce of zeros. That of the position covers
// the header's checksum and the position. That of a run covers the header's checksum, the run's
// number from 0 and the run's bytes, so a run fits in no other store and no other place.

namespace tercet::provider {

constexpr std::int64_t checksum_size = Checksum::size;

/// Raise it if the layout changes, or if a protocol gives the same records another meaning.
constexpr std::uint64_t store_format = 1;

constexpr std::int64_t most_stored_runs = 1'000'000;

/// The public facts that material is bound to, by subject. Each is one line of text, and a subject
/// has no "=".
using StoreTerms = std::map<std::string, std::string>;

/// What precedes each record.
using RecordHead = std::array<std::byte, 16>;
RecordHead head_of(Envelope envelope);

/// The bytes of a run with these records, its seed and checksum included.
std::int64_t run_size_of(std::span<const Envelope> records);

/// The part of a store that never changes.
class StoreHeader {
 public:
  /// Refuses more than a store can hold.
  StoreHeader(StoreTerms terms, std::int64_t runs, std::int64_t run_size);

  /// Refuses a file that is not a whole store of this format.
  static StoreHeader read(const StoreFile& file);
  void write(StoreFile& file) const;

  const StoreTerms& terms() const { return terms_; }
  std::int64_t runs() const { return runs_; }
  std::int64_t run_size() const { return run_size_; }

  /// Where a run starts. They count from 0.
  std::int64_t offset_of(std::int64_t run) const;
  std::int64_t file_size() const { return offset_of(runs_); }

  /// A checksum that has begun with this header's and with `number`, so that what it covers fits
  /// in no other store and in no other place.
  Checksum checksum_for(std::int64_t number) const;

  /// How many runs are spent. Refuses a damaged count, since it might be too low.
  std::int64_t read_position(const StoreFile& file) const;
  void write_position(StoreFile& file, std::int64_t position) const;

 private:
  std::int64_t position_offset() const;

  StoreTerms terms_;
  std::int64_t runs_;
  std::int64_t run_size_;
  std::string encoded_;
  Checksum::Value checksum_{};
};

/// `part` is what is wrong: "its header", "run 3".
[[noreturn]] void refuse_as_damaged(const StoreFile& file, const std::string& part);

}  // namespace tercet::provider
