#include "committee/label.h"

#include <algorithm>
#include <memory>

namespace tercet::committee {

std::string Source::describe() const {
  return is_published() ? owner.name + '/' + name : "an input of " + owner.name;
}

std::vector<Label> labels_of(const plan::Program& program, const std::vector<Label>& inputs) {
  // Most instructions add nothing to their first operand's label, and share it.
  std::vector<std::shared_ptr<const Label>> labels;
  labels.reserve(program.instructions.size());
  for (const Label& input : inputs) labels.push_back(std::make_shared<const Label>(input));
  const auto nothing = std::make_shared<const Label>();
  while (labels.size() < program.instructions.size()) {
    std::shared_ptr<const Label> label = nothing;
    for (const int operand : program.instructions[labels.size()].operands) {
      const Label& more = *labels[operand];
      if (std::includes(more.begin(), more.end(), label->begin(), label->end())) {
        label = labels[operand];
      } else if (!std::includes(label->begin(), label->end(), more.begin(), more.end())) {
        Label both = *label;
        both.insert(more.begin(), more.end());
        label = std::make_shared<const Label>(std::move(both));
      }
    }
    labels.push_back(std::move(label));
  }
  std::vector<Label> results;
  results.reserve(program.results.size());
  for (const int result : program.results) results.push_back(*labels[result]);
  return results;
}

Label without(Label label, const Principal& owner) {
  std::erase_if(label, [&](const Source& source) { return source.owner.key == owner.key; });
  return label;
}

}  // namespace tercet::committee
