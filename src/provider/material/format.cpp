#include "provider/material/format.h"

#include <algorithm>
#include <sstream>
#include <string_view>
#include <utility>

#include "base/require.h"
#include "crypto/key.h"

namespace tercet::provider {
namespace {

constexpr std::string_view magic = "tercet material\n";
constexpr std::int64_t number_size = 8;
constexpr std::int64_t preamble_size = magic.size() + 4 * number_size;
constexpr std::int64_t page_size = 4096;
constexpr std::int64_t smallest_run = crypto::Key::size + checksum_size;
constexpr std::int64_t largest_run = std::int64_t{1} << 42;  // so that no offset overflows
constexpr std::int64_t longest_terms = 1 << 20;
constexpr std::string_view mend = "restore this holder's copy, or run `tercet preprocess` again";

std::int64_t whole_pages(std::int64_t size) {
  return (size + page_size - 1) / page_size * page_size;
}

std::string encode(std::uint64_t number) {
  std::string bytes;
  for (int i = 0; i < number_size; ++i) bytes += static_cast<char>(number >> 8 * i);
  return bytes;
}

std::int64_t number_at(std::string_view bytes, std::size_t index) {
  std::uint64_t number = 0;
  for (int i = 0; i < number_size; ++i) {
    number |= std::uint64_t{static_cast<unsigned char>(bytes[index * number_size + i])} << 8 * i;
  }
  return static_cast<std::int64_t>(number);
}

std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

std::string text_of(const Checksum::Value& value) {
  return {reinterpret_cast<const char*>(value.data()), value.size()};
}

std::string read_text(const StoreFile& file, std::int64_t offset, std::int64_t size) {
  std::string text(size, '\0');
  file.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

StoreTerms decode_terms(const std::string& text) {
  StoreTerms terms;
  std::istringstream lines(text);
  for (std::string subject, value; getline(lines, subject, '=') && getline(lines, value);) {
    terms[subject] = value;
  }
  return terms;
}

std::string encode_position(const StoreHeader& header, std::int64_t position) {
  return encode(position) + text_of(header.checksum_for(position).finish());
}

}  // namespace

RecordHead head_of(Envelope envelope) {
  const std::string text = encode(envelope.size) + encode(envelope.label);
  RecordHead head{};
  std::ranges::copy(bytes_of(text), head.begin());
  return head;
}

std::int64_t run_size_of(std::span<const Envelope> records) {
  std::int64_t size = smallest_run;
  for (const Envelope& record : records) {
    size += static_cast<std::int64_t>(sizeof(RecordHead) + record.size);
  }
  return size;
}

StoreHeader::StoreHeader(StoreTerms terms, std::int64_t runs, std::int64_t run_size)
    : terms_(std::move(terms)), runs_(runs), run_size_(run_size) {
  require(runs >= 1 && runs <= most_stored_runs, "a store holds 1 to {} runs, not {}",
          most_stored_runs, runs);
  require(run_size <= largest_run,
          "one run would take {} bytes, which is more than a store holds; choose a smaller batch",
          run_size);
  std::string text;
  for (const auto& [subject, value] : terms_) text += fmt::format("{}={}\n", subject, value);
  encoded_ = std::string(magic) + encode(store_format) + encode(runs) + encode(run_size) +
             encode(text.size()) + text;
  Checksum checksum;
  checksum.add(bytes_of(encoded_));
  checksum_ = checksum.finish();
  encoded_ += text_of(checksum_);
}

StoreHeader StoreHeader::read(const StoreFile& file) {
  const std::int64_t size = file.size();
  const std::string preamble = read_text(file, 0, std::min(size, preamble_size));
  require(preamble.starts_with(magic),
          "{} is not a store of material; give the file that `tercet preprocess` wrote",
          file.name());
  if (size < preamble_size) refuse_as_damaged(file, "its header");
  const std::string_view numbers = std::string_view(preamble).substr(magic.size());
  require(number_at(numbers, 0) == store_format,
          "the material {} has format version {}, and this Tercet reads version {}; use the Tercet "
          "that dealt it, or run `tercet preprocess` again",
          file.name(), number_at(numbers, 0), store_format);

  const std::int64_t runs = number_at(numbers, 1);
  const std::int64_t run_size = number_at(numbers, 2);
  const std::int64_t terms_size = number_at(numbers, 3);
  if (runs < 1 || runs > most_stored_runs || run_size < smallest_run || run_size > largest_run ||
      terms_size < 0 || terms_size > longest_terms ||
      preamble_size + terms_size + checksum_size > size) {
    refuse_as_damaged(file, "its header");
  }
  const std::string stored = read_text(file, 0, preamble_size + terms_size + checksum_size);
  StoreHeader header(decode_terms(stored.substr(preamble_size, terms_size)), runs, run_size);
  if (header.encoded_ != stored) refuse_as_damaged(file, "its header");
  require(size == header.file_size(), "the material {} has {} bytes, and should have {}; {}",
          file.name(), size, header.file_size(), mend);
  return header;
}

void StoreHeader::write(StoreFile& file) const { file.write(0, bytes_of(encoded_)); }

std::int64_t StoreHeader::position_offset() const { return whole_pages(std::ssize(encoded_)); }

std::int64_t StoreHeader::offset_of(std::int64_t run) const {
  return position_offset() + page_size + run * whole_pages(run_size_);
}

Checksum StoreHeader::checksum_for(std::int64_t number) const {
  Checksum checksum;
  checksum.add(checksum_);
  checksum.add(bytes_of(encode(number)));
  return checksum;
}

std::int64_t StoreHeader::read_position(const StoreFile& file) const {
  const std::string stored = read_text(file, position_offset(), number_size + checksum_size);
  const std::int64_t position = number_at(stored, 0);
  if (position < 0 || position > runs_ || stored != encode_position(*this, position)) {
    refuse_as_damaged(file, "its count of spent runs");
  }
  return position;
}

void StoreHeader::write_position(StoreFile& file, std::int64_t position) const {
  file.write(position_offset(), bytes_of(encode_position(*this, position)));
}

void refuse_as_damaged(const StoreFile& file, const std::string& part) {
  refuse("the material {} is damaged in {}; {}", file.name(), part, mend);
}

}  // namespace tercet::provider
