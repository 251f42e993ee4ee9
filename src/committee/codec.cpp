#include "committee/codec.h"

#include <array>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "net/frame.h"
#include "ring/packing.h"

namespace tercet::committee {
namespace {

/// In place of a size, it says that the size follows as text.
constexpr std::int64_t named_size = INT64_MIN;

constexpr std::size_t number_size = 8;
/// Of a list. Even an item of a few bytes takes far more in memory.
constexpr std::int64_t most_items = 1 << 20;

void expect(bool condition) { require(condition, "it is malformed or cut short"); }

}  // namespace

void Writer::put(std::int64_t number) {
  std::array<char, number_size> bytes{};
  net::put_number(std::as_writable_bytes(std::span(bytes)), number);
  bytes_.append(bytes.data(), bytes.size());
}

void Writer::put(std::string_view text) {
  put(std::ssize(text));
  bytes_ += text;
}

void Writer::put(const Buffer& bytes) { put(text_of(bytes)); }

void Writer::put(DType dtype) { put(name_of(dtype)); }

void Writer::put(const Dims& dims) {
  put(std::ssize(dims));
  for (const Dim& dim : dims) {
    if (dim.is_open() && !dim.batched()) {
      put(named_size);
      put(to_string(dim));
    } else {
      put(dim.batched() ? -dim.factor() : dim.factor());
    }
  }
}

void Writer::put(const Array& array) {
  put(array.dtype());
  put(array.shape());
  put(Buffer::copy_of(array.bytes()));
}

void Writer::put(const ring::RingTensor& tensor) {
  ensure(tensor.ring().kind() == ring::Ring::Kind::power_of_two, "a ring cannot be written");
  put(tensor.ring().width());
  put(tensor.shape());
  put(tensor.is_blank() ? std::nullopt : std::optional(pack(tensor)));
}

void Reader::get(std::int64_t& number) {
  expect(rest_.size() >= number_size);
  number = static_cast<std::int64_t>(
      net::get_number(std::as_bytes(std::span(rest_).first(number_size))));
  rest_.remove_prefix(number_size);
}

void Reader::get(Buffer& buffer) { buffer = buffer_of(bytes()); }

void Reader::get(DType& dtype) {
  const std::optional<DType> named = dtype_named(bytes());
  expect(named.has_value());
  dtype = named.value();
}

void Reader::get(Dims& dims) {
  for (std::int64_t left = count(); left > 0; --left) {
    std::int64_t size = 0;
    get(size);
    expect(size >= -most_elements || size == named_size);
    dims.push_back(size == named_size ? Dim::parse(bytes())
                   : size < 0         ? Dim::batch(-size)
                                      : Dim(size));
  }
}

void Reader::get(Array& array) {
  DType dtype{};
  Shape shape;
  get(dtype);
  get(shape);
  const std::string_view text = bytes();
  const std::span<const std::byte> elements = std::as_bytes(std::span(text));
  array = Array(dtype, shape, {elements.begin(), elements.end()});
}

void Reader::get(std::optional<Plan>& plan) {
  if (below(2) == 1) plan = Plan::from_json(bytes());
}

void Reader::get(ring::RingTensor& tensor) {
  const auto width = static_cast<int>(below(ring::Ring::widest + 1));
  expect(width > 0);
  const ring::Ring ring = ring::Ring::bits(width);
  Shape shape;
  std::optional<Buffer> words;
  get(shape);
  get(words);
  expect(!words || words->size() == packed_size(ring, element_count(shape)));
  tensor = words ? unpack(*words, ring, shape) : ring::RingTensor::blank(ring, shape);
}

void Reader::finish() const { expect(rest_.empty()); }

std::int64_t Reader::below(std::int64_t bound) {
  std::int64_t number = 0;
  get(number);
  expect(number >= 0 && number < bound);
  return number;
}

std::int64_t Reader::count() { return below(most_items + 1); }

std::string_view Reader::bytes() {
  std::int64_t size = 0;
  get(size);
  expect(size >= 0 && size <= std::ssize(rest_));
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

}  // namespace tercet::committee
