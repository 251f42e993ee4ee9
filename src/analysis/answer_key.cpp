#include "analysis/answer_key.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "plan/encodings.h"
#include "plan/reference.h"

namespace tercet::measure {

AnswerKey::AnswerKey(Plan plan, const NamedArrays& inputs, double tolerance)
    : plan_(std::move(plan)),
      tolerance_(tolerance),
      expected_(
          plan::evaluate_in_double(plan_, plan::encoded_inputs(plan_.notes(), inputs), tolerance)) {
  const auto has_number = [](const auto& output) {
    return std::ranges::any_of(output.second.template to_vector<double>(),
                               [](double x) { return !std::isnan(x); });
  };
  require(std::ranges::any_of(expected_, has_number),
          "no output could be checked, since each is empty, NaN or a near tie in floating point; "
          "give other inputs or a smaller tolerance");
}

Accuracy AnswerKey::check(const NamedArrays& outputs) const {
  Accuracy accuracy;
  for (const Plan::Output& output : plan_.outputs()) {
    const Shape& shape = expected_.at(output.name).shape();
    ensure(outputs.at(output.name).shape() == shape, "an output has another shape than its plan");
    const std::vector<double> found = outputs.at(output.name).to_vector<double>();
    const std::vector<double> expected = expected_.at(output.name).to_vector<double>();
    const double tolerance = is_floating(output.dtype) ? tolerance_ : 0;
    for (std::int64_t i = 0; i < std::ssize(found); ++i) {
      if (std::isnan(expected[i])) continue;
      const double error = std::abs(found[i] - expected[i]);
      accuracy.largest_error = std::max(accuracy.largest_error, error);
      const bool is_near = error <= tolerance * (1 + std::abs(expected[i]));
      if (is_near || !accuracy.is_correct()) continue;
      accuracy.fault = fmt::format("output \"{}\" is {:.7g} at {}, but floating point gives {:.7g}",
                                   output.name, found[i], position_in(shape, i), expected[i]);
    }
  }
  return accuracy;
}

}  // namespace tercet::measure
