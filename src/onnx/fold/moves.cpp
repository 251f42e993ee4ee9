#include "onnx/fold/moves.h"

#include <algorithm>
#include <limits>

#include "base/dtype.h"
#include "base/gather.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/file/import_limits.h"
#include "onnx/file/tensors.h"
#include "onnx/fold/sizes.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

/// Joined weights are folded up to this size, so that repeated doubling cannot exhaust memory.
constexpr std::int64_t most_joined = 1 << 22;

template <class Move>
Value moved(Known known, const Move& move) {
  known.array = move(known.array);
  if (known.batched) known.batched = move(*known.batched);
  return Value(std::move(known));
}

Value gathered(const Known& known, const Gather& gather) {
  return moved(known, [&](const Array& array) { return gather.apply(array); });
}

void require_rank(const Dims& dims) {
  require(dims.size() <= most_axes, "its result has more than {} axes", most_axes);
}

Array join(const std::vector<Array>& parts, const Shape& shape, std::int64_t axis) {
  std::vector<std::span<const std::byte>> spans;
  spans.reserve(parts.size());
  for (const Array& part : parts) spans.push_back(part.bytes());
  std::vector<std::byte> bytes(element_count(shape) * element_size(parts[0].dtype()));
  if (!bytes.empty()) {
    join_rows(spans, element_count({shape.begin(), shape.begin() + axis}), bytes.data());
  }
  return {parts[0].dtype(), shape, std::move(bytes)};
}

Dims joined_dims(const Values& parts, std::int64_t axis) {
  Dims dims = parts[0].dims();
  for (const Value& part : std::span(parts).subspan(1)) {
    Dims other = part.dims();
    if (other.size() == dims.size()) other[axis] = dims[axis] = plus(dims[axis], other[axis]);
    require(other == dims, "the shapes {} and {} cannot be joined along axis {}",
            to_string(parts[0].dims()), to_string(part.dims()), axis);
  }
  return dims;
}

Dims taken_dims(const Value& x, const Dims& indices, std::int64_t axis) {
  Dims dims = x.dims();
  dims.insert(dims.erase(dims.begin() + axis), indices.begin(), indices.end());
  require_rank(dims);
  return dims;
}

}  // namespace

Value reshape(const Value& x, const Dims& dims) {
  require_rank(dims);
  if (dims == x.dims()) return x;
  if (!x.known()) return tercet::reshape(x.tensor(), dims);
  Shape shape = fixed(dims);
  const std::int64_t count = x.known()->array.size();
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const std::int64_t others = element_count(shape);
    require(others != 0, "the size for -1 in {} could be anything", to_string(dims));
    *open = count / others;
  }
  require(element_count(shape) == count, "a tensor of shape {} cannot take the shape {}",
          to_string(x.dims()), to_string(dims));
  return moved(*x.known(), [&](const Array& array) { return array.reshape(shape); });
}

Value along(const Value& vector, std::int64_t axis, std::int64_t rank) {
  Dims dims(rank - axis, 1);
  dims[0] = vector.dims()[0];
  return reshape(vector, dims);
}

Value transpose(const Value& x, const std::vector<std::int64_t>& axes) {
  if (std::ranges::is_sorted(axes)) return x;
  if (!x.known()) return tercet::transpose(x.tensor(), axes);
  return gathered(*x.known(), Gather(fixed(x.dims())).transpose(axes));
}

Value broadcast_to(const Value& x, const Dims& dims) {
  require_rank(dims);
  if (dims == x.dims()) return x;
  require(broadcast_dims(x.dims(), dims) == dims, "the shape {} cannot be broadcast to {}",
          to_string(x.dims()), to_string(dims));
  if (!x.known() || !worth_folding(dims, x.known()->array.size())) {
    if ((x.is_public() || x.is_publishable()) && x.known()->array.size() == 1)
      return Value::repeat(x, dims);
    return tercet::broadcast_to(x.tensor(), dims);
  }
  return gathered(*x.known(), Gather(fixed(x.dims())).broadcast_to(fixed(dims)));
}

Value concatenate(const Values& parts, std::int64_t axis) {
  if (parts.size() == 1) return parts[0];
  const Dims dims = joined_dims(parts, axis);
  const auto same_type = [&](const Value& part) { return part.dtype() == parts[0].dtype(); };
  if (!all_known(parts) || !std::ranges::all_of(parts, same_type) ||
      !worth_folding(dims, most_joined)) {
    std::vector<Tensor> tensors;
    for (const Value& part : parts) tensors.push_back(part.tensor());
    return tercet::concatenate(tensors, axis);
  }
  std::vector<Array> arrays;
  std::vector<Array> batched;
  for (const Value& part : parts) {
    const Array& array = arrays.emplace_back(part.known()->array);
    const Array none(DType::boolean, array.shape(), std::vector<std::byte>(array.size()));
    batched.push_back(part.known()->batched.value_or(none));
  }
  const Shape shape = fixed(dims);
  return Value(Known{join(arrays, shape, axis), secret_of(parts), join(batched, shape, axis)});
}

Value cut(const Value& x, std::int64_t axis, std::int64_t start, std::int64_t count,
          std::int64_t step) {
  if (step == 1 && x.dims()[axis] == count) return x;
  if (x.known())
    return gathered(*x.known(), Gather(fixed(x.dims())).slice(axis, start, count, step));
  if (count == 0) return slice(x.tensor(), axis, 0, 0);
  const std::int64_t stop = start + count * step;
  return slice(x.tensor(), axis, start, stop < 0 ? std::numeric_limits<std::int64_t>::min() : stop,
               step);
}

Value take(const Value& x, const Array& indices, std::int64_t axis) {
  const Dims dims = taken_dims(x, to_dims(indices.shape()), axis);
  if (!x.known() || !worth_folding(dims, x.known()->array.size())) {
    ImportLimits::current().count_listed(indices.size());
    return tercet::take(x.tensor(), indices, axis);
  }
  const Shape& shape = x.known()->array.shape();
  std::vector<std::int64_t> positions = indices.to_vector<std::int64_t>();
  for (std::int64_t& position : positions) {
    require(position >= -shape[axis] && position < shape[axis],
            "the index {} is outside an axis of size {}", position, shape[axis]);
    if (position < 0) position += shape[axis];
  }
  return reshape(gathered(*x.known(), Gather(shape).take(axis, std::move(positions))), dims);
}

std::int64_t from_start(std::int64_t index, std::int64_t size) {
  require(index >= -size && index < size, "an index is outside an axis of size {}", size);
  return index < 0 ? index + size : index;
}

bool can_pick(const Value& x, const Value& indices, const Dims& result) {
  if (indices.is_public()) return true;
  if (!all_known({x, indices})) return false;
  // Stored indices may be the codes of a compressed weight, whose table is small.
  const std::int64_t codes =
      indices.is_publishable() ? std::max(most_joined, indices.known()->array.size()) : 0;
  return worth_folding(result, std::max(x.known()->array.size(), codes));
}

Value pick(const Value& x, const Shape& positions, std::int64_t axis, const Value& indices) {
  if (indices.is_public()) return take(x, Array({std::ssize(positions)}, positions), axis);
  Known known = *x.known();
  known.secret = secret_of({indices, x});
  return gathered(known, Gather(known.array.shape()).take(axis, positions));
}

Value look_up(const Value& x, const Value& indices, std::int64_t axis) {
  if (indices.is_public())
    return take(x, Array(fixed(indices.dims()), fixed(indices.sizes())), axis);
  if (indices.is_publishable()) {
    Shape positions = fixed(indices.sizes());
    const std::int64_t size = fixed(x.dims()[axis]);
    for (std::int64_t& position : positions) position = from_start(position, size);
    const Dims dims = taken_dims(x, indices.dims(), axis);
    if (can_pick(x, indices, dims)) return reshape(pick(x, positions, axis, indices), dims);
  }
  const Tensor table = x.tensor();
  return tercet::take(table, indices.tensor(), axis);
}

}  // namespace tercet::onnx
