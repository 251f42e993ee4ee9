#include "party/training/step.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <sstream>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "committee/committee.h"

namespace tercet::training {
namespace {

using Use = Step::Use;

template <class T>
std::optional<T> optional_note(const Plan& plan, const std::string& key) {
  const auto note = plan.notes().find(key);
  if (note == plan.notes().end()) return std::nullopt;
  const char* end = note->second.data() + note->second.size();
  T number{};
  const auto [last, error] = std::from_chars(note->second.data(), end, number);
  require(last == end && error == std::errc() && std::isfinite(number),
          "the plan's note {:?} is not a number", key);
  return number;
}

template <class T>
T note_of(const Plan& plan, const std::string& key) {
  const std::optional<T> number = optional_note<T>(plan, key);
  require(number.has_value(), "the training step lacks its note {:?}", key);
  return *number;
}

const Plan& checked(const Plan& plan) {
  require(is_step(plan), "the plan is not a training step; trace one, or run it as it is");
  require(plan.notes().at(version_note) == step_version,
          "the training step has version {:?}, and this Tercet reads version {}; upgrade Tercet",
          plan.notes().at(version_note), step_version);
  return plan;
}

void read_public(const Plan& plan, Step::Input& input) {
  if (input.name == rate_input || input.name == step_input) {
    input.use = input.name == rate_input ? Use::learning_rate : Use::step_number;
    require(input.dtype == DType::float64 && input.shape.empty(), "the {} must be one float64",
            input.name);
    return;
  }
  input.use = Use::coins;
  input.chance = note_of<double>(plan, chance_note + input.name);
  require(input.dtype == DType::boolean && input.chance >= 0 && input.chance <= 1,
          "{:?} must be bool, with a chance from 0 to 1", input.name);
}

void read_data(const Plan& plan, Step::Input& input) {
  std::istringstream names(input.owner);
  for (std::string name; getline(names, name, owner_separator);) input.owners.push_back(name);
  require(std::set(input.owners.begin(), input.owners.end()).size() == input.owners.size(),
          "the table {:?} names an owner twice", input.name);
  require(!input.shape.empty() && input.shape[0] > 0, "the table {:?} needs an axis of rows",
          input.name);
  input.classes = optional_note<std::int64_t>(plan, classes_note + input.name);
  input.ignored = optional_note<std::int64_t>(plan, ignored_note + input.name);
}

/// Or nobody would check them.
void require_tables_of_labels(const Step& step) {
  for (const auto& [key, text] : step.plan.notes()) {
    if (!key.starts_with(classes_note)) continue;
    const std::string name = key.substr(classes_note.size());
    const auto table = std::ranges::find(step.inputs, name, &Step::Input::name);
    require(table != step.inputs.end() && table->use == Use::data,
            "labels are required of {:?}, but the step has no such table", name);
  }
}

}  // namespace

bool is_step(const Plan& plan) {
  return plan.notes().contains(version_note) &&
         std::ranges::count(plan.inputs(), Plan::Input::Kind::public_value, &Plan::Input::kind) > 0;
}

Step::Step(const Plan& source)
    : plan(checked(source)),
      frac_bits(note_of<int>(plan, precision_note)),
      learning_rate(note_of<double>(plan, rate_note)) {
  for (const Plan::Output& output : plan.outputs()) outputs.push_back({output});
  for (const Plan::Input& declared : plan.inputs()) {
    require(!has_open_size(declared.dims), "a training step needs a fixed batch size");
    Input& input = inputs.emplace_back(Input{declared, Use::data, at_batch(declared.dims, 1)});
    const auto next = std::ranges::find(outputs, input.name, &Output::name);
    if (next != outputs.end()) {
      require(input.kind == Plan::Input::Kind::state,
              "the state {:?} is {} {}, but its next value is {} {}", input.name,
              name_of(input.dtype), to_string(input.dims), name_of(next->dtype),
              to_string(next->dims));
      input.use = Use::state;
      next->state = inputs.size() - 1;
      if (!input.owner.empty()) input.owners = {input.owner};
      if (!input.owners.empty() || !next->recipients.empty())  // it names a file
        committee::require_plain_name(input.name, "the name of a state");
    } else if (input.kind == Plan::Input::Kind::public_value) {
      read_public(plan, input);
    } else {
      read_data(plan, input);
      require(batch == 0 || batch == input.shape[0],
              "a step takes {} rows of {:?}, but {} of other tables", input.shape[0], input.name,
              batch);
      batch = input.shape[0];
    }
  }
  require(batch > 0, "a training step needs a table of data");
  require_tables_of_labels(*this);
}

}  // namespace tercet::training
