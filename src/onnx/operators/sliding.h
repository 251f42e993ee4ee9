#pragma once

#include <optional>
#include <string_view>

#include "onnx/import/node.h"
#include "tercet/operations.h"

namespace tercet::onnx {

/// The attributes that Conv and the pools share.
class Sliding {
 public:
  explicit Sliding(Node& node);

  std::string_view auto_pad() const { return auto_pad_; }

  /// For an input of shape [batch, channels, spatial axes...].
  Window window(const Dims& input, const Shape& kernel) const;

 private:
  std::string_view auto_pad_;
  std::optional<Integers> strides_, dilations_, pads_;
};

/// What Conv and ConvTranspose both read, after their own attributes.
struct Filtering {
  /// The quantized forms have their weights and bias at other inputs. ConvInteger has no bias.
  static Filtering of(Node& node, std::size_t weights_input = 1,
                      std::optional<std::size_t> bias_input = 2);

  std::int64_t groups;
  Value x, weights;
  std::optional<Value> bias;
  /// Of the weights, and of their spatial axes.
  Shape shape, kernel;
};

}  // namespace tercet::onnx
