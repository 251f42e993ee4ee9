#include "onnx/file/order.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <set>

#include "base/require.h"

namespace tercet::onnx {
namespace {

constexpr std::size_t no_node = -1;

/// For each name, the index of the node that makes it, or `no_node`.
std::map<std::string, std::size_t> find_makers(const Graph& graph) {
  std::map<std::string, std::size_t> makers;
  const auto define = [&](const std::string& name, std::size_t node) {
    require(makers.emplace(name, node).second, "it defines {} twice", in_quotes(name));
  };
  define("", no_node);
  for (const Declaration& input : graph.inputs) define(input.name, no_node);
  for (const auto& [name, tensor] : graph.initializers) define(name, no_node);
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    for (const std::string& name : graph.nodes[node].outputs) {
      if (!name.empty()) define(name, node);
    }
  }
  std::set<std::string> outputs;
  for (const Declaration& output : graph.outputs) {
    require(!output.name.empty() && makers.contains(output.name), "nothing defines its output {}",
            in_quotes(output.name));
    require(outputs.insert(output.name).second, "it lists the output {} twice",
            in_quotes(output.name));
  }
  return makers;
}

}  // namespace

// Kahn's algorithm.
void sort_nodes(Graph& graph) {
  const std::map<std::string, std::size_t> makers = find_makers(graph);
  std::vector<std::vector<std::size_t>> users(graph.nodes.size());
  std::vector<std::size_t> awaited(graph.nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    for (const std::string& name : graph.nodes[node].inputs) {
      const auto maker = makers.find(name);
      if (maker == makers.end()) refuse("it uses {}, which nothing defines", in_quotes(name));
      if (maker->second == no_node) continue;
      users[maker->second].push_back(node);
      ++awaited[node];
    }
    if (awaited[node] == 0) ready.push(node);
  }
  std::vector<GraphNode> sorted;
  while (!ready.empty()) {
    const std::size_t node = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[node]));
    for (const std::size_t user : users[node]) {
      if (--awaited[user] == 0) ready.push(user);
    }
  }
  require(sorted.size() == graph.nodes.size(), "its nodes form a cycle");
  graph.nodes = std::move(sorted);
}

void drop_unneeded_nodes(Graph& graph) {
  std::set<std::string> needed;
  for (const Declaration& output : graph.outputs) needed.insert(output.name);
  const auto is_needed = [&](const std::string& name) {
    return !name.empty() && needed.contains(name);
  };
  std::vector<GraphNode> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, is_needed)) continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
}

}  // namespace tercet::onnx
