#include "onnx/import/value.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/file/graph.h"
#include "onnx/file/import_limits.h"
#include "onnx/fold/factored.h"
#include "onnx/import/weights.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

Tensor record(const Known& known) {
  if (known.batched) refuse_open_batch("computing with the batch size as a number");
  if (const std::optional<std::string> position = find_non_finite(known.array)) {
    refuse(
        "{} is NaN or infinite at {}; only a bound, or a mask that reaches nothing but Softmax, "
        "may be infinite",
        known.secret ? "a weight folded from " + in_quotes(known.secret->source) : "a constant",
        *position);
  }
  if (known.secret) return known.secret->store->make_weight(known.array, known.secret->source);
  ImportLimits::current().count_listed(known.array.size());
  return constant(known.array);
}

template <class T>
std::optional<std::string> find_non_finite_in(const Array& array) {
  const std::span values(reinterpret_cast<const T*>(array.bytes().data()), array.size());
  const auto found = std::ranges::find_if(values, [](T value) { return !std::isfinite(value); });
  if (found == values.end()) return std::nullopt;
  return position_in(array.shape(), found - values.begin());
}

}  // namespace

Value::Value(Known known) : state_(std::make_shared<State>()) {
  ImportLimits::current().count_known(known.array.size());
  const auto is_zero = [](std::byte flag) { return flag == std::byte{0}; };
  if (known.batched && std::ranges::all_of(known.batched->bytes(), is_zero)) known.batched.reset();
  state_->known = std::move(known);
}

Value::Value(Tensor computed) : state_(std::make_shared<State>()) {
  state_->tensor = std::move(computed);
}

Value::Value(Layer layer) : state_(std::make_shared<State>()) {
  state_->layer = std::make_shared<const Layer>(std::move(layer));
}

Value::Value(Factored factored) : state_(std::make_shared<State>()) {
  state_->dims = joint_dims({factored.mantissa, factored.factor});
  state_->factored = std::make_shared<const Factored>(std::move(factored));
}

Value Value::repeat(const Value& scalar, const Dims& dims) {
  element_count(at_batch(dims, 1));
  Value result;
  result.state_->repeated = std::make_shared<const Value>(scalar);
  result.state_->dims = dims;
  return result;
}

Value Value::of_sizes(const Shape& shape, const Dims& sizes, DType dtype,
                      std::optional<Secret> secret) {
  std::vector<std::int64_t> factors;
  std::vector<bool> batched;
  factors.reserve(sizes.size());
  batched.reserve(sizes.size());
  for (const Dim& size : sizes) {
    factors.push_back(size.factor());
    batched.push_back(size.batched());
  }
  return Value(
      Known{Array(shape, factors).astype(dtype), std::move(secret), Array(shape, batched)});
}

DType Value::dtype() const {
  if (repeated()) return repeated()->dtype();
  if (factored()) return factored()->dtype;
  return known() ? known()->array.dtype() : tensor().dtype();
}

Dims Value::dims() const {
  if (repeated() || factored()) return state_->dims;
  return known() ? to_dims(known()->array.shape()) : tensor().dims();
}

std::int64_t Value::rank() const { return std::ssize(dims()); }

const Known* Value::known() const {
  const std::optional<Known>& known = state_->known;
  return known ? &*known : nullptr;
}

std::optional<Secret> Value::secret() const { return known() ? known()->secret : std::nullopt; }

bool Value::is_public() const { return known() && !known()->secret; }

bool Value::is_publishable() const {
  const std::optional<Secret> own = secret();
  return own && own->lineage;
}

Dims Value::sizes() const {
  ensure(known() != nullptr, "the elements of a computed value were asked for");
  require(!is_floating(dtype()), "it needs integers where it was given {}", name_of(dtype()));
  const std::optional<Array>& batched = known()->batched;
  Dims sizes = to_dims(known()->array.to_vector<std::int64_t>());
  for (std::size_t i = 0; batched && i < sizes.size(); ++i) {
    if (batched->bytes()[i] != std::byte{0}) sizes[i] = Dim::batch(sizes[i].factor());
  }
  return sizes;
}

Tensor Value::tensor() const {
  std::optional<Tensor>& tensor = state_->tensor;
  if (!tensor && repeated()) tensor = broadcast_to(repeated()->tensor(), dims());
  if (!tensor && factored()) tensor = record_product(*factored());
  if (!tensor) tensor = layer() ? layer()->record(*layer()) : record(*known());
  return *tensor;
}

std::optional<Secret> secret_of(const Values& operands) {
  std::optional<Secret> joint;
  for (const Value& operand : operands) {
    std::optional<Secret> secret = operand.secret();
    if (!secret) continue;
    if (!secret->lineage) return secret;
    if (joint && joint->lineage)
      secret->lineage = secret->store->join(*joint->lineage, *secret->lineage);
    joint = std::move(secret);
  }
  return joint;
}

bool all_known(const Values& operands) {
  return std::ranges::all_of(operands, [](const Value& x) { return x.known() != nullptr; });
}

Dims joint_dims(const Values& operands) {
  Dims dims;
  for (const Value& operand : operands) {
    const std::optional<Dims> both = broadcast_dims(dims, operand.dims());
    if (!both) {
      refuse("the shapes {} and {} do not broadcast", to_string(dims), to_string(operand.dims()));
    }
    dims = *both;
  }
  return dims;
}

Tensor record_pair(Tensor (*record)(const Tensor&, const Tensor&), const Value& x, const Value& y) {
  const Tensor first = x.tensor();
  return record(first, y.tensor());
}

bool worth_folding(const Dims& result, std::int64_t operand_elements) {
  constexpr std::int64_t small = 1 << 16;
  return !is_batched(result) &&
         element_count(at_batch(result, 1)) <= std::max(operand_elements, small);
}

std::optional<std::string> find_non_finite(const Array& array) {
  if (!is_floating(array.dtype())) return std::nullopt;
  if (array.dtype() == DType::float64) return find_non_finite_in<double>(array);
  return find_non_finite_in<float>(array.astype(DType::float32));
}

void refuse_open_batch(std::string_view what) {
  refuse("{} needs a fixed batch size; give that dimension a size", what);
}

}  // namespace tercet::onnx
