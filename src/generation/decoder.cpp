// Builds the plan that generates text from a decoder's graph.
//
// The caches have a row for each position of the context but one. New rows come in at the end and
// push out the oldest, so the empty rows are at the front, as the padding of a batch would be.

#include "generation/decoder.h"

#include <algorithm>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "generation/decoder_ports.h"
#include "onnx/import/importer.h"
#include "onnx/import/notes.h"
#include "plan/contents.h"
#include "plan/generation.h"
#include "plan/graph.h"
#include "tercet/operations.h"

namespace tercet {
namespace {

namespace names = plan::generation;

constexpr std::int64_t shortest_context = 2 * names::prompt_tokens, longest_context = 1 << 16;

/// The same model, with each cache's new rows joined to it by `append`.
Plan with_appends(const Plan& model, const generation::DecoderPorts& ports) {
  PlanAccess::Contents contents{PlanAccess::program(model), model.inputs(), model.outputs(), {}};
  for (const generation::DecoderPorts::Cache& cache : ports.caches) {
    plan::Instruction& last =
        contents.program.instructions[contents.program.results[cache.present]];
    if (last.is("concatenate") && last.operands.size() == 2 && is_floating(last.type.dtype))
      last.op = &plan::operator_named("append");
  }
  return PlanAccess::wrap(std::move(contents));
}

Tensor last_rows(const Tensor& x, std::int64_t axis, std::int64_t count) {
  const std::int64_t size = x.dims().at(axis).factor();
  return slice(x, axis, size - count, size);
}

class GenerationPlan {
 public:
  GenerationPlan(const std::filesystem::path& path, std::int64_t context, ModelOptions options)
      : graph_(onnx::read_graph(path)), context_(context), options_(std::move(options)) {}

  Plan build() {
    const Tensor prompt = plan::declare(builder_, names::prompt);
    const Tensor token = plan::declare(builder_, names::token);
    const Tensor inverse_temperature = plan::declare(builder_, names::inverse_temperature);
    const Tensor top_k = plan::declare(builder_, names::top_k);
    const Tensor draw = plan::declare(builder_, names::draw);
    states_.emplace(names::filled, builder_.state(names::filled, DType::boolean, {context_ - 1}));
    builder_.note(names::note, names::version);

    const Tensor all = read(reshape(token, {1}), constant(Array({1}, std::vector{true})), false);
    require(all.rank() == 3 && all.dims()[0] == 1 && all.dims()[1] == 1,
            "the model {} gives logits of the shape {}, and not those of one token",
            graph_.path.string(), to_string(all.dims()));
    const Tensor logits = reshape(all, {all.dims()[2]});
    builder_.output(names::greedy_token, argmax(logits, 0), {names::token.owner});
    builder_.output(names::sampled_token,
                    plan::record("sample", {logits * inverse_temperature, top_k, draw}),
                    {names::token.owner});

    const Tensor first = constant(Array::scalar<std::int64_t>(0));
    const Tensor is_real = less_equal(first, prompt);
    read(where(is_real, prompt, first), is_real, true);
    return builder_.build();
  }

  std::map<std::string, onnx::Weight> weights;
  std::vector<onnx::StoredTensor> published;

 private:
  /// Runs the model on `tokens`, of which some are padding. Adds the next states to the plan's
  /// outputs, and gives the logits.
  Tensor read(const Tensor& tokens, const Tensor& is_real, bool is_prompt) {
    const std::int64_t count = tokens.shape()[0], cached = context_ - count;
    options_.dimensions = ports_.sizes(count, context_);
    const onnx::Imported model = onnx::import_graph(graph_, options_);
    for (const onnx::StoredTensor& tensor : model.published) {
      if (std::ranges::count(published, tensor.name, &onnx::StoredTensor::name) == 0)
        published.push_back(tensor);
    }
    const auto update = [&](const std::string& state, const Tensor& rows, std::int64_t axis) {
      const Tensor next = last_rows(rows, axis, context_ - 1);
      if (!is_prompt) return builder_.update(state, next);
      builder_.output(names::after_prompt(state), next, {names::draw.owner});
    };

    const Tensor& filled = states_.at(names::filled);
    const Tensor mask = concatenate({last_rows(filled, 0, cached), is_real}, 0);
    const Tensor counts = astype(is_real, DType::int64);
    const Tensor positions = sum(astype(filled, DType::int64), {0}) + cumsum(counts, 0) - counts;
    update(names::filled, mask, 0);
    std::vector<Tensor> arguments(model.inputs.size(), tokens);
    arguments[ports_.mask] = mask;
    arguments[ports_.positions] = positions;
    for (const std::size_t index : {ports_.tokens, ports_.mask, ports_.positions})
      arguments[index] = cast(reshape(arguments[index], {1, -1}), model.inputs[index].dtype);
    for (const auto& [past, present, axis] : ports_.caches) {
      const Model::Port& port = model.inputs[past];
      const std::string name = cache_name(past);
      if (!is_prompt) states_.emplace(name, builder_.state(name, port.dtype, port.dims));
      arguments[past] = last_rows(states_.at(name), axis, cached);
    }
    for (const onnx::Weight& weight : model.weights)
      arguments.push_back(input_for(weight, is_prompt));

    const std::vector<Tensor> results = with_appends(model.plan, ports_).apply(arguments);
    for (const auto& [past, present, axis] : ports_.caches) {
      require(results[present].rank() > axis && results[present].dims()[axis] == context_,
              "the model {} does not keep every row of its cache {}; export it without a window",
              graph_.path.string(), onnx::in_quotes(model.inputs[past].name));
      update(cache_name(past), results[present], axis);
    }
    return results[ports_.logits];
  }

  static std::string cache_name(std::size_t input) { return fmt::format("cache{}", input); }

  /// The prompt's steps use the weights of a token's, apart from any that depend on the length.
  Tensor input_for(const onnx::Weight& weight, bool is_prompt) {
    const Array& array = weight.array;
    for (const auto& [name, known] : weights) {
      if (is_prompt && known.source == weight.source && known.array.dtype() == array.dtype() &&
          known.array.shape() == array.shape() &&
          std::ranges::equal(known.array.bytes(), array.bytes())) {
        return known.input;
      }
    }
    const std::string owner = "owner", name = onnx::weight_name(owner, weights.size());
    Tensor input = builder_.input(name, array.dtype(), to_dims(array.shape()), owner);
    weights.emplace(name, onnx::Weight{array, weight.source, input});
    return input;
  }

  const onnx::Graph graph_;
  const generation::DecoderPorts ports_{graph_};
  const std::int64_t context_;
  ModelOptions options_;
  PlanBuilder builder_;
  NamedTensors states_;
};

}  // namespace

Decoder Decoder::load(const std::filesystem::path& path, std::int64_t context,
                      const ModelOptions& options) {
  require(context > 0 && context <= longest_context, "the context must be from 1 to {} tokens",
          longest_context);
  require(options.dimensions.empty(), "a decoder's sizes follow from its context; give no others");
  GenerationPlan draft(path, std::max(context, shortest_context), options);
  Plan whole = draft.build();
  return Decoder(std::make_shared<const Contents>(
      Contents{std::move(whole), std::move(draft.weights), std::move(draft.published)}));
}

std::int64_t Decoder::context() const { return names::context_of(contents_->plan).value(); }

NamedTensors DecoderAccess::share_weights(const Decoder& decoder, Session& session) {
  NamedTensors shared;
  for (const auto& [name, weight] : decoder.contents_->weights) {
    shared.emplace(name, weight.placed([&](const Array& array) {
      return session.share(array, session.holders().at(0));
    }));
  }
  return shared;
}

void Decoder::serve(Session& session, const std::string& name,
                    const std::vector<std::string>& clients) const {
  session.serve(name, contents_->plan, DecoderAccess::share_weights(*this, session), clients);
}

}  // namespace tercet
