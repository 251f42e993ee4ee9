#include "onnx/import/notes.h"

#include <charconv>

#include "base/require.h"
#include "onnx/file/graph.h"

namespace tercet::onnx {
namespace {

std::string structure_key(const std::string& owner) { return owner + "'s model: structure"; }
std::string tensor_prefix(const std::string& owner) { return owner + "'s model: tensor "; }
std::string dimension_prefix(const std::string& owner) { return owner + "'s model: dimension "; }

}  // namespace

std::string weight_name(const std::string& owner, std::size_t index) {
  return fmt::format("{}.weight{}", owner, index);
}

void write_note(PlanBuilder& builder, const std::string& owner, const ModelNote& note) {
  builder.note(structure_key(owner), note.structure_sha256);
  for (const std::string& name : note.options.make_secret) {
    builder.note(tensor_prefix(owner) + name, "secret");
  }
  for (const std::string& name : note.options.make_public) {
    builder.note(tensor_prefix(owner) + name, "public");
  }
  for (const auto& [name, size] : note.options.dimensions) {
    builder.note(dimension_prefix(owner) + name, std::to_string(size));
  }
}

std::optional<ModelNote> read_note(const Plan& plan, const std::string& owner) {
  const auto structure = plan.notes().find(structure_key(owner));
  if (structure == plan.notes().end()) return std::nullopt;
  ModelNote note{structure->second, {}};
  for (const auto& [key, text] : plan.notes()) {
    bool valid = true;
    if (const std::string prefix = tensor_prefix(owner); key.starts_with(prefix)) {
      valid = text == "secret" || text == "public";
      auto& names = text == "public" ? note.options.make_public : note.options.make_secret;
      names.push_back(key.substr(prefix.size()));
    }
    if (const std::string prefix = dimension_prefix(owner); key.starts_with(prefix)) {
      std::int64_t& size = note.options.dimensions[key.substr(prefix.size())];
      std::from_chars(text.data(), text.data() + text.size(), size);
      valid = text == std::to_string(size);
    }
    require(valid, "the plan's note {} is damaged; compile the plan again", in_quotes(key));
  }
  return note;
}

}  // namespace tercet::onnx
