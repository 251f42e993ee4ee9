#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

/// Trilu writes a mask of one matrix into the plan.
constexpr std::int64_t largest_triangle = 1 << 24;

/// The attributes and the input of DepthToSpace and SpaceToDepth.
struct Blocks {
  std::int64_t size;
  /// Along the depth, a channel's block lies in one piece ("CRD").
  bool contiguous;
  Value image;
};

Blocks read_blocks(Node& node, std::int64_t mode_since) {
  const std::int64_t size = node.required(&Node::integer, "blocksize");
  const bool contiguous =
      node.opset() >= mode_since && node.choice("mode", {"DCR", "CRD"}) == "CRD";
  const Value image = node.input(0);
  require(size > 0, "blocksize = {} is not supported", size);
  require(image.rank() == 4, "it needs [batch, channels, height, width], not {}",
          to_string(image.dims()));
  return {size, contiguous, image};
}

Dim divide_exactly(Dim size, Dim part) {
  require(size.factor() % part.factor() == 0, "an axis of size {} does not split into blocks of {}",
          to_string(size), to_string(part));
  return quotient(size, part);
}

/// True on one side of the diagonal that starts `offset` columns to the right, and on it.
Value triangle(const Shape& shape, std::int64_t offset, bool upper) {
  std::vector<bool> kept(element_count(shape));
  for (std::int64_t i = 0; i < std::ssize(kept); ++i) {
    const std::int64_t diagonal = i % shape[1] - i / shape[1];
    kept[i] = upper ? diagonal >= offset : diagonal <= offset;
  }
  return Value(Known{Array(shape, kept)});
}

}  // namespace

Values import_depth_to_space(Node& node) {
  const auto [size, contiguous, x] = read_blocks(node, 11);
  const Dims dims = x.dims();
  const Dim channels = divide_exactly(dims[1], times(size, size));
  const Value blocks =
      contiguous ? transpose(reshape(x, {dims[0], channels, size, size, dims[2], dims[3]}),
                             {0, 1, 4, 2, 5, 3})
                 : transpose(reshape(x, {dims[0], size, size, channels, dims[2], dims[3]}),
                             {0, 3, 4, 1, 5, 2});
  return {reshape(blocks, {dims[0], channels, times(dims[2], size), times(dims[3], size)})};
}

Values import_space_to_depth(Node& node) {
  const auto [size, contiguous, x] = read_blocks(node, 28);
  const Dims dims = x.dims();
  const Dim rows = divide_exactly(dims[2], size);
  const Dim columns = divide_exactly(dims[3], size);
  const Value blocks = transpose(reshape(x, {dims[0], dims[1], rows, size, columns, size}),
                                 contiguous ? Axes{0, 1, 3, 5, 2, 4} : Axes{0, 3, 5, 1, 2, 4});
  return {reshape(blocks, {dims[0], times(dims[1], times(size, size)), rows, columns})};
}

Values import_trilu(Node& node) {
  const bool upper = node.flag("upper", true);
  const Value x = node.input(0);
  const Integers offset = node.optional_integers(1, "k").value_or(Integers{0});
  const Dims dims = x.dims();
  require(offset.size() == 1, "its k must be one integer");
  require(dims.size() >= 2, "it needs matrices, and was given the shape {}", to_string(dims));
  if (std::ranges::count(dims, 0) != 0) return {x};
  const Shape matrix = fixed(Dims(dims.end() - 2, dims.end()));
  require(element_count(matrix) <= largest_triangle, "a matrix of shape {} has over {} elements",
          to_string(matrix), largest_triangle);

  const Value kept = triangle(matrix, offset[0], upper);
  // A product would turn the -inf of a mask into NaN.
  const Value zero = number(0, x.dtype());
  if (x.known()) return {where(kept, x, zero)};
  if (x.repeated()) return {broadcast_to(where(kept, *x.repeated(), zero), dims)};
  if (x.dtype() == DType::boolean) return {logical_and(x, kept)};
  return {multiply(x, cast(kept, x.dtype()))};
}

}  // namespace tercet::onnx
