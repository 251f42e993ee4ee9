#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/arithmetic.h"
#include "plan/operators/families.h"
#include "plan/operators/windows.h"

namespace tercet {
namespace plan {
namespace {

Type infer_matmul(const Request& request) {
  const Dims& x = request.operands[0].dims;
  const Dims& y = request.operands[1].dims;
  require(x.size() >= 2 && y.size() >= 2, "matmul: {} and {} are not both matrices", to_string(x),
          to_string(y));
  require(x.back() == y.end()[-2], "matmul: the inner sizes of {} and {} differ", to_string(x),
          to_string(y));
  std::optional<Dims> dims = broadcast_dims({x.begin(), x.end() - 2}, {y.begin(), y.end() - 2});
  if (!dims)
    refuse("matmul: the leading axes of {} and {} do not broadcast", to_string(x), to_string(y));
  dims->insert(dims->end(), {x.end()[-2], y.back()});
  return {number_type(request), *dims};
}

Type infer_conv(const Request& request) {
  const Dims& image = request.operands[0].dims;
  Shape weights;
  for (const Dim& dim : request.operands[1].dims) weights.push_back(fixed_size(request, dim));
  require(weights.size() >= 3, "conv: weights of shape {} are not [filters, channels, kernel...]",
          to_string(weights));
  Dims dims = slide_over(request, {weights.begin() + 2, weights.end()}, false);
  const std::int64_t channels = fixed_size(request, image[1]);
  const std::int64_t groups = request.attributes.number("groups");
  require(groups > 0 && channels % groups == 0 && weights[0] % groups == 0 &&
              channels / groups == weights[1],
          "conv: the channels of {} do not suit weights of shape {} in {} group(s)",
          to_string(image), to_string(weights), groups);
  dims[1] = weights[0];
  return {number_type(request), dims};
}

ops::Value run_product(const Call& call, const ring::Bilinear& operation) {
  return ops::product(call.context, operation, call.operands[0], call.operands[1]);
}

/// Only `fuse_transposes` gives it that attribute.
ops::Value run_matmul(const Call& call) {
  if (!call.attributes.lists.contains("transposed"))
    return run_product(call, ring::Bilinear::matmul());
  const Shape& sides = call.attributes.list("transposed");
  return run_product(call, ring::Bilinear::matmul({sides[0] == 1, sides[1] == 1}));
}

ops::Value run_conv(const Call& call) {
  return run_product(call, ring::Bilinear::convolution(window_of(call.attributes),
                                                       call.attributes.number("groups")));
}

Array matmul_in_double(const Step& step) {
  ProductSizes sizes{step.shape.end()[-2], step.x().shape().back(), step.shape.back()};
  Shape left_shape = step.shape;
  Shape right_shape = step.shape;
  left_shape.back() = right_shape.end()[-2] = sizes.inner;
  Numbers result(element_count(step.shape));
  const bool is_shared = step.operands[1].size() == sizes.inner * sizes.columns;
  if (is_shared) sizes.rows = std::ssize(result) / sizes.columns;  // then it is one product
  const Array left = broadcast(step.x(), left_shape);
  const Array right = is_shared ? step.operands[1] : broadcast(step.operands[1], right_shape);
  for (std::int64_t i = 0; i * sizes.rows * sizes.columns < std::ssize(result); ++i) {
    add_product(numbers_of(left).data() + i * sizes.rows * sizes.inner,
                numbers_of(right).data() + i * sizes.inner * sizes.columns,
                &result[i * sizes.rows * sizes.columns], sizes);
  }
  return step.result(result);
}

/// For each image and group, its filters times the matrix of its patches.
Array conv_in_double(const Step& step) {
  const Array& filters = step.operands[1];
  const Shape image = spatial_part(step.x().shape());
  const Shape kernel = spatial_part(filters.shape());
  const Shape places = spatial_part(step.shape);
  const auto offsets = offsets_of(image, kernel, window_of(step.attributes), places);
  const std::int64_t groups = step.number("groups");
  const std::int64_t channels = filters.shape()[1];
  const std::int64_t area = element_count(image);
  const ProductSizes sizes{step.shape[1] / groups, channels * element_count(kernel),
                           element_count(places)};
  Numbers result(element_count(step.shape));
  Numbers patches(sizes.inner * sizes.columns);
  for (std::int64_t i = 0; i < step.shape[0] * groups; ++i) {
    auto next = patches.begin();
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const Run plane = numbers_of(step.x()).subspan((i * channels + channel) * area, area);
      for (const std::int64_t offset : offsets) *next++ = offset >= 0 ? plane[offset] : 0;
    }
    add_product(numbers_of(filters).data() + i % groups * sizes.rows * sizes.inner, patches.data(),
                &result[i * sizes.rows * sizes.columns], sizes);
  }
  return step.result(result);
}

Cost conv_cost(const Shapes& shapes) {
  const Shape& filters = shapes.operands[1];
  Cost cost = matrix_cost(shapes, extent(filters) / extent({filters[0]}));
  cost.largest = std::max(cost.largest, padded_extent(shapes));
  cost.operations = cost.multiply_adds + cost.largest;
  return cost;
}

Examples conv_examples(std::int64_t n) {
  Attributes attributes = sliding(4, {.pads_before = {1, 1}, .pads_after = {1, 1}});
  attributes.lists["groups"] = {1};
  return {{{reals({1, 1, n, n}), reals({1, 1, 3, 3})}, attributes},
          {{wholes({2, 3, n, n}), wholes({4, 3, 2, 3})}, attributes}};
}

}  // namespace

std::vector<Operator> product_operators() {
  return {
      {.name = "matmul",
       .operands = 2,
       .infer = infer_matmul,
       .run = run_matmul,
       .reference = portable(matmul_in_double),
       .range = {"A result below 2^30", {1}, Result::polynomial},
       .cost =
           [](const Shapes& shapes) {
             return matrix_cost(shapes, extent({shapes.operands[0].back()}));
           },
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n, n}), reals({n, n})}},
                             {{wholes({2, 3, n}), wholes({n, 1})}}};
           },
       .arithmetic = Arithmetic::matrix_product},
      {.name = "conv",
       .operands = {2, {"strides", "dilations", "pads_before", "pads_after", "groups"}},
       .infer = infer_conv,
       .run = run_conv,
       .reference = portable(conv_in_double),
       .range = {"A result below 2^30", {1}, Result::polynomial},
       .cost = conv_cost,
       .examples = conv_examples,
       .arithmetic = Arithmetic::convolution},
  };
}

}  // namespace plan

using namespace plan;

Tensor matmul(const Tensor& x, const Tensor& y) {
  // A vector is a matrix whose added axis goes again afterwards.
  const Tensor product = record_binary("matmul", x.rank() == 1 ? reshape(x, {1, x.dims()[0]}) : x,
                                       y.rank() == 1 ? reshape(y, {y.dims()[0], 1}) : y);
  Dims dims = product.dims();
  if (x.rank() == 1) dims.erase(dims.end() - 2);
  if (y.rank() == 1) dims.pop_back();
  return reshape(product, dims);
}

Tensor conv(const Tensor& x, const Tensor& weights, const Window& window, std::int64_t groups) {
  Attributes attributes = sliding(x.rank(), window);
  attributes.lists["groups"] = {groups};
  const DType dtype = common_type(x.dtype(), weights.dtype());
  return record("conv", {astype(x, dtype), astype(weights, dtype)}, attributes);
}

}  // namespace tercet
