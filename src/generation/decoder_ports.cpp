#include "generation/decoder_ports.h"

#include <algorithm>

#include "base/require.h"
#include "onnx/import/inputs.h"

namespace tercet::generation {
namespace {

constexpr std::string_view past_prefix = "past_key_values", present_prefix = "present";

[[noreturn]] void refuse_decoder(const onnx::Graph& graph, const std::string& cause) {
  refuse(
      "the model {} cannot generate text: {}; export it with `optimum-cli export onnx --task "
      "text-generation-with-past`",
      graph.path.string(), cause);
}

std::size_t index_of(const onnx::Graph& graph, const std::vector<onnx::Declaration>& ports,
                     const std::string& name) {
  const auto found = std::ranges::find(ports, name, &onnx::Declaration::name);
  if (found != ports.end()) return found - ports.begin();
  refuse_decoder(graph, fmt::format("it has no {} {}", &ports == &graph.inputs ? "input" : "output",
                                    onnx::in_quotes(name)));
}

}  // namespace

DecoderPorts::DecoderPorts(const onnx::Graph& graph)
    : tokens(index_of(graph, graph.inputs, "input_ids")),
      mask(index_of(graph, graph.inputs, "attention_mask")),
      // Without it, a model would count the cache's empty rows as positions.
      positions(index_of(graph, graph.inputs, "position_ids")),
      logits(index_of(graph, graph.outputs, "logits")) {
  for (std::size_t index = 0; index < graph.inputs.size(); ++index) {
    const onnx::DeclaredInput& input =
        inputs_.emplace_back(onnx::describe(graph.inputs[index], Encoding::none));
    const bool is_cache = input.name.starts_with(past_prefix);
    if (!is_cache && index != tokens && index != mask && index != positions)
      refuse_decoder(graph, "it has the unknown input " + onnx::in_quotes(input.name));
    const Shape& shape = input.shape;
    if (shape.size() < 2 || (!is_cache && shape.size() > 2) || shape[0] > 1 ||
        std::count(shape.begin() + 1, shape.end(), -1) != 1) {
      refuse_decoder(graph, fmt::format("its input {} does not take every length",
                                        onnx::in_quotes(input.name)));
    }
    if (!is_cache) continue;
    const std::string present = std::string(present_prefix) + input.name.substr(past_prefix.size());
    caches.push_back({index, index_of(graph, graph.outputs, present),
                      std::find(shape.begin() + 1, shape.end(), -1) - shape.begin()});
  }
  if (caches.empty()) refuse_decoder(graph, "it has no cache of keys and values");
}

Sizes DecoderPorts::sizes(std::int64_t count, std::int64_t context) const {
  std::map<std::string, Shape> shapes;
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    const bool is_new = index == tokens || index == positions;
    Shape& shape = shapes[inputs_[index].name] = inputs_[index].shape;
    shape[0] = 1;
    std::ranges::replace(shape, -1, is_new ? count : index == mask ? context : context - count);
  }
  return onnx::measure(inputs_, shapes, {});
}

}  // namespace tercet::generation
