#include <fmt/format.h>

#include "base/require.h"
#include "base/shapes.h"
#include "committee/session_file.h"
#include "party/training/step.h"
#include "tercet/training.h"

namespace tercet {

using namespace training;

TrainingBuilder::TrainingBuilder(double learning_rate, int frac_bits)
    : learning_rate_(builder_.public_input(rate_input, DType::float64, {})),
      step_(builder_.public_input(step_input, DType::float64, {})) {
  builder_.note(version_note, step_version);
  builder_.note(precision_note, fmt::to_string(frac_bits));
  builder_.note(rate_note, fmt::to_string(learning_rate));
}

Tensor TrainingBuilder::data(const std::string& name, DType dtype, const Shape& shape,
                             const std::vector<std::string>& owners) {
  require(!owners.empty(), "the table {:?} needs an owner", name);
  for (const std::string& owner : owners) committee::require_role_name(owner);
  return builder_.input(name, dtype, to_dims(shape),
                        fmt::to_string(fmt::join(owners, std::string(1, owner_separator))));
}

void TrainingBuilder::require_labels(const std::string& name, std::int64_t classes,
                                     std::optional<std::int64_t> ignored) {
  builder_.note(classes_note + name, fmt::to_string(classes));
  if (ignored) builder_.note(ignored_note + name, fmt::to_string(*ignored));
}

Tensor TrainingBuilder::state(const std::string& name, DType dtype, const Shape& shape,
                              const std::string& owner) {
  if (!owner.empty()) committee::require_role_name(owner);
  return builder_.state(name, dtype, to_dims(shape), owner);
}

void TrainingBuilder::update(const std::string& name, const Tensor& next,
                             const std::vector<std::string>& recipients) {
  builder_.update(name, next, recipients);
}

void TrainingBuilder::report(const std::string& name, const Tensor& value,
                             const std::vector<std::string>& recipients) {
  builder_.output(name, value, recipients);
}

Tensor TrainingBuilder::coins(const Shape& shape, double chance) {
  const std::string name = fmt::format("coins {}", ++coin_count_);
  builder_.note(chance_note + name, fmt::to_string(chance));
  return builder_.public_input(name, DType::boolean, to_dims(shape));
}

Plan TrainingBuilder::build() const { return Step(builder_.build()).plan; }

}  // namespace tercet
