#include "tercet/model.h"

#include <algorithm>
#include <functional>

#include "base/dtype.h"
#include "base/encodings.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/import/model_access.h"
#include "onnx/import/notes.h"
#include "tercet/operations.h"

namespace tercet {
namespace {

using onnx::weight_name;

/// Fixed point then holds every float32 above 2^-40 exactly.
constexpr int bits_for_small_floats = 64;

/// Checked here, since the model's plan knows its inputs only by number.
Tensor as_argument(const Model::Port& port, const Tensor& given) {
  const auto fits = [](const Dim& wanted, const Dim& dim) {
    return wanted.batched() || wanted == dim;
  };
  require(std::ranges::equal(port.dims, given.dims(), fits),
          "the model's input {} takes the shape {}, and was given {}", onnx::in_quotes(port.name),
          to_string(port.dims), to_string(given.dims()));
  require(casts_safely(given.dtype(), port.dtype),
          "the model's input {} takes {}, and was given {}", onnx::in_quotes(port.name),
          name_of(port.dtype), name_of(given.dtype()));
  return given.dtype() == port.dtype ? given : astype(given, port.dtype);
}

std::vector<Tensor> placed(const std::vector<onnx::Weight>& weights,
                           const std::function<Tensor(const Array&)>& place) {
  std::vector<Tensor> tensors;
  tensors.reserve(weights.size());
  for (const onnx::Weight& weight : weights) tensors.push_back(weight.placed(place));
  return tensors;
}

}  // namespace

Model Model::load(const std::filesystem::path& path, const ModelOptions& options) {
  return ModelAccess::make(onnx::read_graph(path), options);
}

const std::vector<Model::Port>& Model::inputs() const { return contents_->imported.inputs; }

const std::vector<Model::Port>& Model::outputs() const { return contents_->imported.outputs; }

Model Model::share(Session& session, const std::string& owner) const {
  const std::string holder = owner.empty() ? session.holders().at(0) : owner;
  return with_weights(placed(contents_->imported.weights,
                             [&](const Array& weight) { return session.share(weight, holder); }));
}

Model Model::send(Session& session, const std::string& worker) const {
  return with_weights(placed(contents_->imported.weights,
                             [&](const Array& weight) { return session.send(weight, worker); }));
}

void Model::serve(Session& session, const std::string& name,
                  const std::vector<std::string>& clients) const {
  const std::string owner = "owner", client = "client";
  PlanBuilder builder;
  std::vector<Tensor> arguments;
  for (const Port& port : inputs()) arguments.push_back(onnx::declare_input(builder, port, client));
  const std::vector<Tensor> results = declare(builder, owner).apply_encoded(arguments);
  for (std::size_t i = 0; i < results.size(); ++i)
    onnx::declare_output(builder, outputs()[i], results[i], {client});
  onnx::note_column_names(builder, *this);
  const Model shared = share(session);
  NamedTensors state;
  for (const Tensor& weight : *shared.weights_)
    state.emplace(weight_name(owner, state.size()), weight);
  session.serve(name, builder.build(), state, clients);
}

Model Model::declare(PlanBuilder& builder, const std::string& owner) const {
  std::vector<Tensor> tensors;
  for (const onnx::Weight& weight : contents_->imported.weights) {
    tensors.push_back(builder.input(weight_name(owner, tensors.size()), weight.array.dtype(),
                                    to_dims(weight.array.shape()), owner));
  }
  onnx::write_note(builder, owner, {contents_->imported.plan.sha256(), contents_->options});
  return with_weights(std::move(tensors));
}

NamedArrays Model::weights(const std::string& owner) const {
  NamedArrays arrays;
  for (const onnx::Weight& weight : contents_->imported.weights) {
    arrays.emplace(weight_name(owner, arrays.size()), weight.array);
  }
  return arrays;
}

Tensor Model::operator()(const Tensor& input) const {
  require(outputs().size() == 1, "the model has {} outputs; call it with a list of inputs",
          outputs().size());
  return (*this)(std::vector{input}).front();
}

std::vector<Tensor> Model::operator()(const std::vector<Tensor>& inputs) const {
  std::vector<Tensor> encoded = inputs;
  for (std::size_t i = 0; i < std::min(inputs.size(), this->inputs().size()); ++i) {
    const Port& port = this->inputs()[i];
    if (port.encoding == Encoding::none) continue;
    if (std::optional<Session> session = Session::of(inputs[i]);
        session && port.encoding == Encoding::float32_order)
      session->ask_for_precision(bits_for_small_floats);
    encoded[i] = encode_input(as_argument(port, inputs[i]), port.encoding);
  }
  return apply_encoded(encoded);
}

std::vector<Tensor> Model::apply_encoded(const std::vector<Tensor>& inputs) const {
  require(
      weights_ != nullptr,
      "the model's weights are not shared yet; call the model that `share` or `declare` returns");
  const std::vector<Port>& ports = this->inputs();
  require(inputs.size() == ports.size(), "the model takes {} inputs, and was given {}",
          ports.size(), inputs.size());
  std::vector<Tensor> arguments;
  arguments.reserve(ports.size() + weights_->size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    arguments.push_back(
        as_argument({port.name, encoded_type(port.dtype, port.encoding), port.dims}, inputs[i]));
  }
  arguments.insert(arguments.end(), weights_->begin(), weights_->end());
  return contents_->imported.plan.apply(arguments);
}

Model Model::with_weights(std::vector<Tensor> weights) const {
  Model model = *this;
  model.weights_ = std::make_shared<const std::vector<Tensor>>(std::move(weights));
  return model;
}

}  // namespace tercet
