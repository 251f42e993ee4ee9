#include "analysis/workloads.h"

#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "base/require.h"
#include "base/shapes.h"
#include "tercet/operations.h"

namespace tercet::measure {
namespace {

/// A plan in the making, whose inputs get random values as they are declared.
class Draft {
 public:
  /// An input plus a weight, so that no holder knows it.
  Tensor operand(const Shape& shape) {
    const Tensor data = input("bob", to_dims(shape), shape, std::normal_distribution<float>());
    return data + weight(shape, 1);
  }

  Tensor images(std::int64_t batch, std::int64_t channels, std::int64_t side) {
    return input("bob", {Dim::batch(), channels, side, side}, {batch, channels, side, side},
                 std::uniform_real_distribution<float>());
  }

  /// With a bias. A `gain` of 2 keeps the size of the activations from one ReLU to the next.
  Tensor convolution(const Tensor& x, std::int64_t filters, std::int64_t side,
                     const Window& window = {}, double gain = 2) {
    const std::int64_t channels = x.dims()[1].factor();
    const double spread = std::sqrt(gain / static_cast<double>(channels * side * side));
    const Tensor product = conv(x, weight({filters, channels, side, side}, spread), window);
    return product + weight({filters, 1, 1}, bias_spread);
  }

  Tensor dense(const Tensor& x, std::int64_t width) {
    const std::int64_t inner = x.dims()[1].factor();
    const double spread = std::sqrt(2 / static_cast<double>(inner));
    const Tensor product = matmul(x, weight({inner, width}, spread));
    return product + weight({width}, bias_spread);
  }

  Workload finish(const Tensor& result) {
    builder_.output("y", result, {"bob"});
    return {builder_.build(), inputs_};
  }

 private:
  static constexpr double bias_spread = 0.1;

  Tensor weight(const Shape& shape, double spread) {
    return input("alice", to_dims(shape), shape,
                 std::normal_distribution<float>(0, static_cast<float>(spread)));
  }

  template <class Distribution>
  Tensor input(const std::string& owner, const Dims& dims, const Shape& shape,
               Distribution distribution) {
    std::vector<float> values(element_count(shape));
    for (float& value : values) value = distribution(random_);
    const std::string name = fmt::format("x{}", inputs_.size());
    inputs_[name] = Array(shape, values);
    return builder_.input(name, DType::float32, dims, owner);
  }

  PlanBuilder builder_;
  NamedArrays inputs_;
  std::mt19937 random_{0};
};

Workload relus() {
  Draft draft;
  return draft.finish(relu(draft.operand({1 << 20})));
}

Workload product_of(Tensor (*operation)(const Tensor&, const Tensor&), const Shape& shape) {
  Draft draft;
  const Tensor x = draft.operand(shape);
  const Tensor y = draft.operand(shape);
  return draft.finish(operation(x, y));
}

/// 5x5 convolutions, each with 2x2 max pooling and ReLU, then dense layers, each with ReLU.
Workload network(std::int64_t batch, const Shape& channels, const Shape& widths) {
  Draft draft;
  Tensor x = draft.images(batch, 1, 28);
  for (const std::int64_t filters : channels) {
    x = relu(max_pool(draft.convolution(x, filters, 5), {2, 2}, {.window = {.strides = {2, 2}}}));
  }
  x = reshape(x, {Dim::batch(), -1});
  for (const std::int64_t width : widths) x = relu(draft.dense(x, width));
  return draft.finish(x);
}

Workload lenet(std::int64_t batch) { return network(batch, {20, 50}, {500, 10}); }

Window padded(std::int64_t stride, std::int64_t padding) {
  return {.strides = {stride, stride},
          .pads_before = {padding, padding},
          .pads_after = {padding, padding}};
}

/// Batch normalisation is folded into the convolutions. Each residual branch ends with a small
/// gain, which keeps the sums from growing.
Workload resnet18() {
  constexpr double branch_gain = 0.25;
  Draft draft;
  Tensor x = draft.convolution(draft.images(1, 3, 224), 64, 7, padded(2, 3));
  x = max_pool(relu(x), {3, 3}, {.window = padded(2, 1)});
  for (const std::int64_t filters : {64, 64, 128, 128, 256, 256, 512, 512}) {
    const std::int64_t stride = filters == x.dims()[1].factor() ? 1 : 2;
    Tensor branch = relu(draft.convolution(x, filters, 3, padded(stride, 1)));
    branch = draft.convolution(branch, filters, 3, padded(1, 1), branch_gain);
    if (stride != 1) x = draft.convolution(x, filters, 1, padded(stride, 0));
    x = relu(x + branch);
  }
  return draft.finish(draft.dense(mean(x, {2, 3}), 1000));
}

// clang-format off
constexpr std::array table{
  StandardWorkload{"relu", "2^20 ReLU", relus},
  StandardWorkload{"multiply", "2^20 products", [] { return product_of(multiply, {1 << 20}); }},
  StandardWorkload{"matmul", "Matmul 512^3", [] { return product_of(matmul, {512, 512}); }},
  StandardWorkload{"mlp", "MLP, batch 128", [] { return network(128, {}, {128, 128, 10}); }},
  StandardWorkload{"lenet", "LeNet, batch 128", [] { return lenet(128); }},
  StandardWorkload{"lenet1", "LeNet, batch 1", [] { return lenet(1); }},
  StandardWorkload{"resnet18", "ResNet-18, batch 1", resnet18, /*is_default=*/false},
};
// clang-format on

}  // namespace

std::span<const StandardWorkload> standard_workloads() { return table; }

const StandardWorkload& workload_named(std::string_view name) {
  std::string names;
  for (const StandardWorkload& workload : table) {
    if (workload.name == name) return workload;
    names += fmt::format("\n  {:<9} {}", workload.name, workload.title);
  }
  refuse("there is no workload \"{}\"; choose among:{}", name, names);
}

}  // namespace tercet::measure
