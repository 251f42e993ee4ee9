#include "analysis/check/drift.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>

#include "base/dtype.h"

namespace tercet::check {
namespace {

/// Double precision cannot tell larger integers apart that are this close, relative to their size.
constexpr double resolution = 0x1p-48;

/// The instruction whose elements this one only rearranges, or else itself.
int before_moves(const Sample& sample, int index) {
  while (is_move(sample[index]) && sample[index].operands.size() == 1) {
    index = sample[index].operands[0];
  }
  return index;
}

/// The values whose drift matters, each with what it is.
std::map<int, std::string> judged_in(const Sample& sample) {
  std::map<int, std::string> judged;
  for (std::size_t i = 0; i < sample.output_names.size(); ++i) {
    judged.emplace(sample.program.results[i], fmt::format("output \"{}\"", sample.output_names[i]));
  }
  for (int index = 0; index < sample.size(); ++index) {
    if (!decides(sample.program, sample[index])) continue;
    for (const int operand : sample[index].operands) {
      judged.emplace(operand, fmt::format("what {} decides on", sample.layer_of(index).title()));
    }
  }
  return judged;
}

/// The first computation from which drift runs to `end`, or `end` if there is none.
int source_of(const Sample& sample, const std::vector<Reading>& readings, int end) {
  std::vector<bool> carries(sample.size());
  carries[end] = true;
  int source = end;
  for (int index = end; index >= 0; --index) {
    if (!carries[index]) continue;
    if (!is_move(sample[index])) source = index;
    for (const int operand : sample[index].operands) carries[operand] = readings[operand].drifts;
  }
  return source;
}

std::string error_of(const Sample& sample, const Reading& reading, int index) {
  if (!is_floating(sample[index].type.dtype)) return "differs from floating point";
  return fmt::format("is off by up to {:.3g}, in numbers of up to {:.3g}", reading.error,
                     reading.size());
}

/// A sentence for each input or weight that `source` takes and that is itself too coarse.
std::string causes_of(const Sample& sample, const Findings& findings, int source) {
  std::string text;
  for (const int operand : sample[source].operands) {
    const int index = before_moves(sample, operand);
    const Reading& reading = findings.readings[index];
    if (index >= sample.program.input_count || !reading.drifts) continue;
    text += fmt::format(". Its {} has numbers of up to {:.3g}, in steps of {:.3g}",
                        sample.layer_of(index).title(), reading.size(),
                        std::ldexp(1.0, -findings.settings.frac_bits));
    if (reading.vanished > 0) {
      text += fmt::format(", and {} of {} round to zero", reading.vanished, reading.count);
    }
  }
  return text;
}

}  // namespace

void mark_drift(const Sample& sample, double tolerance, std::vector<Reading>& readings) {
  for (int index = 0; index < sample.size(); ++index) {
    Reading& reading = readings[index];
    // A probability may be near 0 in the whole sample, and is still measured against 1.
    const bool is_probability =
        sample[before_moves(sample, index)].op->range.result == plan::Range::Result::probability;
    reading.yardstick = reading.size() == 0 || is_probability ? 1 : reading.size();
    const double allowed = is_floating(sample[index].type.dtype) ? tolerance : resolution;
    reading.drifts = reading.error > allowed * reading.yardstick;
  }
}

std::optional<Fault> drift_in(const Sample& sample, const Findings& findings) {
  const std::vector<Reading>& readings = findings.readings;
  std::optional<Fault> first;
  for (const auto& [end, what] : judged_in(sample)) {
    if (!readings[end].drifts) continue;
    const int source = source_of(sample, readings, end);
    if (first && first->index <= source) continue;
    std::string text = "drifts: it " + error_of(sample, readings[source], source);
    if (decides(sample.program, sample[source])) {
      text += ". Many of its operands lie so near a tie that rounding decides them";
    }
    text += causes_of(sample, findings, source);
    text += source == end
                ? fmt::format(". This is {}", what)
                : fmt::format(". In the end {} {}", what, error_of(sample, readings[end], end));
    first = {Fault::Kind::drift, source, text};
  }
  return first;
}

}  // namespace tercet::check
