#include "base/encodings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"

namespace tercet {
namespace {

/// In the order of `Encoding`.
constexpr std::array<std::string_view, 4> encoding_names{"none", "float32 order", "marked missing",
                                                         "text"};

}  // namespace

std::string_view name_of(Encoding encoding) {
  return encoding_names.at(static_cast<std::size_t>(encoding));
}

Encoding noted_encoding(const PlanNotes& notes, const std::string& key) {
  const auto note = notes.find(key);
  if (note == notes.end()) return Encoding::none;
  const auto* found = std::ranges::find(encoding_names, note->second);
  require(found != encoding_names.end(), "the plan's {:?} is unknown; upgrade Tercet", key);
  return static_cast<Encoding>(found - encoding_names.begin());
}

PlanNotes encoding_notes(PlanNotes notes) {
  std::erase_if(notes, [](const auto& note) {
    return !note.first.starts_with(input_encoding_note) &&
           !note.first.starts_with(output_encoding_note);
  });
  return notes;
}

DType encoded_type(DType dtype, Encoding encoding) {
  if (encoding == Encoding::text) return DType::int64;
  return encoding == Encoding::float32_order ? DType::int32 : dtype;
}

std::int32_t float32_order(float number) {
  if (std::isnan(number)) return order_of_missing;
  const auto size = std::bit_cast<std::int32_t>(std::fabs(number));
  return number < 0 ? -size : size;
}

Array array_of_texts(const Shape& shape, const std::vector<std::string>& texts) {
  require(element_count(shape) == std::ssize(texts), "{} texts do not make the shape {}",
          texts.size(), to_string(shape));
  std::size_t length = 1;
  for (const std::string& text : texts) {
    require(text.find('\0') == std::string::npos, "a text has a zero byte; remove it");
    length = std::max(length, text.size());
  }
  Shape with_bytes = shape;
  with_bytes.push_back(static_cast<std::int64_t>(length));
  std::vector<std::byte> bytes(element_count(with_bytes));
  for (std::size_t i = 0; i < texts.size(); ++i)
    std::ranges::copy(std::as_bytes(std::span(texts[i])), &bytes[i * length]);
  return {DType::uint8, with_bytes, std::move(bytes)};
}

std::vector<std::string> texts_in(const Array& bytes) {
  require(bytes.dtype() == DType::uint8 && !bytes.shape().empty() && bytes.shape().back() > 0,
          "it must be text, and not {} {}", name_of(bytes.dtype()), to_string(bytes.shape()));
  std::vector<std::string> texts;
  const std::string_view all(reinterpret_cast<const char*>(bytes.bytes().data()), bytes.size());
  for (std::size_t start = 0; start < all.size(); start += bytes.shape().back()) {
    const std::string_view padded = all.substr(start, bytes.shape().back());
    texts.emplace_back(padded.substr(0, padded.find('\0')));
  }
  return texts;
}

}  // namespace tercet
