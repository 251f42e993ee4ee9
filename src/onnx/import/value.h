#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/array.h"
#include "tercet/shape.h"
#include "tercet/tensor.h"

namespace tercet::onnx {

class Weights;

/// Marks numbers that only the model's owner may know.
struct Secret {
  /// A stored tensor that they derive from.
  std::string source;
  /// Their only way into the plan.
  Weights* store;
  /// Set if they derive only from scalars, integers and booleans, which a use can make public. It
  /// tells the store from which.
  std::optional<std::size_t> lineage = {};
};

/// Numbers that the owner has at import: stored tensors, shapes, and what is folded from them.
struct Known {
  Array array;
  std::optional<Secret> secret = {};
  /// True where the element is to be multiplied by the open batch size. Absent if none is.
  std::optional<Array> batched = {};
};

struct Factored;
struct Layer;

/// A tensor of the graph: known at import, or computed when the plan runs. A cheap handle.
class Value {
 public:
  explicit Value(Known known);
  Value(Tensor computed);
  /// Recorded when anything but `layer` is first asked of it.
  explicit Value(Layer layer);
  /// Recorded when `tensor` is first called.
  explicit Value(Factored factored);

  /// A known scalar, broadcast to more elements than are worth folding. Recorded when it is used.
  static Value repeat(const Value& scalar, const Dims& dims);

  /// Integers that may depend on the batch size.
  static Value of_sizes(const Shape& shape, const Dims& sizes, DType dtype = DType::int64,
                        std::optional<Secret> secret = {});

  DType dtype() const;
  Dims dims() const;
  std::int64_t rank() const;

  /// Null for a computed value.
  const Known* known() const;
  /// Null unless it was made of one.
  const Layer* layer() const { return state_->layer.get(); }
  const Factored* factored() const { return state_->factored.get(); }
  /// The scalar, if it was made by `repeat`.
  const Value* repeated() const { return state_->repeated.get(); }
  /// That scalar, or else the value itself.
  const Value& unrepeated() const { return repeated() ? *repeated() : *this; }
  /// The secret of a known value, if it has one.
  std::optional<Secret> secret() const;
  bool is_public() const;
  /// True if it is secret, but a use can make it public.
  bool is_publishable() const;
  /// The elements of a known integer or boolean value.
  Dims sizes() const;

  /// The value as an operand in the plan. A secret becomes a weight, once however often it is
  /// used, and a public value becomes a constant.
  Tensor tensor() const;

 private:
  struct State {
    std::optional<Known> known;
    std::shared_ptr<const Layer> layer;
    std::shared_ptr<const Factored> factored;
    std::shared_ptr<const Value> repeated;
    /// Of what is factored or repeated.
    Dims dims;
    std::optional<Tensor> tensor;
  };
  Value() : state_(std::make_shared<State>()) {}

  std::shared_ptr<State> state_;
};

using Values = std::vector<Value>;

/// A Conv or Gemm that a batch normalization can still be folded into.
struct Layer {
  /// Of the same rank as the result.
  Value weights;
  /// The axis of `weights` that becomes axis 1 of the result.
  std::int64_t channel_axis;
  /// Shaped to broadcast against the result.
  std::optional<Value> bias;
  std::function<Tensor(const Layer&)> record;
};

/// A computed value as a product that is not worked out yet. A quantized model multiplies large
/// sums by tiny scales, and fixed point holds neither well. `multiply` first joins their factors,
/// which gives numbers of moderate size.
struct Factored {
  /// Floating.
  Tensor mantissa;
  /// Known and floating. Of an integer value, it is a public power of two.
  Value factor;
  DType dtype;
  /// Gives an integer value as such.
  std::function<Tensor()> record_integers = {};
};

/// What is folded from `operands` is secret if any of them is.
std::optional<Secret> secret_of(const Values& operands);
bool all_known(const Values& operands);
/// The shape that they broadcast to.
Dims joint_dims(const Values& operands);

/// Applies `record` to the operands' tensors. It takes them in order, so that plans do not depend
/// on the compiler.
Tensor record_pair(Tensor (*record)(const Tensor&, const Tensor&), const Value& x, const Value& y);

/// Folding pays, and is safe for memory, unless it makes something large out of something small.
bool worth_folding(const Dims& result, std::int64_t operand_elements);

/// The position of the first NaN or infinity.
std::optional<std::string> find_non_finite(const Array& array);

/// Refuses `what`, which cannot be done until the batch size is a number.
[[noreturn]] void refuse_open_batch(std::string_view what);

}  // namespace tercet::onnx
