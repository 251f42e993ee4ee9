#include "ring/ring_tensor.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"

namespace tercet::ring {

std::vector<Tile> tiles_of(std::int64_t count, std::int64_t size) {
  std::vector<Tile> tiles;
  for (std::int64_t start = 0; start < count; start += size) {
    tiles.push_back({start, std::min(size, count - start)});
  }
  return tiles;
}

RingTensor::RingTensor(Blank, const Ring& ring, Shape shape)
    : ring_(ring), shape_(std::move(shape)), size_(element_count(shape_)), blank_(true) {}

RingTensor::RingTensor(const Ring& ring, Shape shape)
    : ring_(ring),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      words_(size_ * ring.word_size()) {}

RingTensor::RingTensor(const Ring& ring, Shape shape, Buffer words)
    : ring_(ring),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      words_(std::move(words)) {
  ensure(words_.size() == size_ * ring.word_size(), "a tensor's buffer does not fit its shape");
}

RingTensor RingTensor::zeros(const Ring& ring, Shape shape) {
  RingTensor result(ring, std::move(shape));
  std::ranges::fill(result.buffer().span(), std::byte{0});
  return result;
}

RingTensor RingTensor::blank(const Ring& ring, Shape shape) {
  return {Blank{}, ring, std::move(shape)};
}

RingTensor RingTensor::blank_unless(bool present, const Ring& ring, Shape shape) {
  return present ? RingTensor(ring, std::move(shape)) : blank(ring, std::move(shape));
}

RingTensor RingTensor::reshape(Shape shape) const {
  ensure(element_count(shape) == size_, "a reshape changes the size");
  RingTensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

RingTensor RingTensor::operator[](Tile tile) const {
  if (blank_) return blank(ring_, {tile.count});
  const std::size_t word = ring_.word_size();
  return {ring_, {tile.count}, words_.slice(tile.start * word, tile.count * word)};
}

RingTensor RingTensor::rows(std::int64_t start, std::int64_t count) const {
  const std::int64_t row = strides_of(shape_).at(0);
  Shape shape = shape_;
  shape[0] = count;
  return (*this)[{start * row, count * row}].reshape(std::move(shape));
}

void RingTensor::write(Tile tile, const RingTensor& values) {
  if (blank_) return;
  ensure(!values.blank_ && values.ring_ == ring_ && values.size_ == tile.count,
         "a tile does not fit its tensor");
  std::ranges::copy(values.buffer().span(), (*this)[tile].data());
}

RingTensor gather(const RingTensor& x, const Gather& gather) {
  RingTensor result = RingTensor::blank_unless(!x.is_blank(), x.ring(), gather.shape());
  if (!x.is_blank()) gather.apply(x.data(), result.data(), x.ring().word_size());
  return result;
}

RingTensor concatenate(std::span<const RingTensor> parts, std::size_t axis) {
  if (parts.size() == 1) return parts[0];
  Shape shape = parts[0].shape();
  shape[axis] = 0;
  std::vector<std::span<const std::byte>> bytes;
  for (const RingTensor& part : parts) {
    ensure(part.ring() == parts[0].ring(), "joined tensors differ in ring");
    shape[axis] += part.shape()[axis];
    bytes.emplace_back(part.buffer().span());
  }
  const bool present = std::ranges::none_of(parts, &RingTensor::is_blank);
  RingTensor result = RingTensor::blank_unless(present, parts[0].ring(), shape);
  shape.resize(axis);
  if (present && result.size() > 0) join_rows(bytes, element_count(shape), result.data());
  return result;
}

}  // namespace tercet::ring
