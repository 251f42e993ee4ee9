#include "check/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>
#include <utility>

#include "analysis/check/advice.h"
#include "measure/table.h"
#include "runtime/roster.h"

namespace tercet::check {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t name_width = 60, name_width_in_summary = 32;
/// With the remarks, so many lines of the table fit a screen.
constexpr std::size_t most_lines = 10;

/// Breaks `text` into lines, and ends the last.
std::string paragraph(const std::string& text) {
  std::string lines;
  std::size_t column = 0;
  std::istringstream words(text);
  for (std::string word; words >> word; column += word.size() + 1) {
    if (column > 0 && column + word.size() > line_width) column = 0;
    lines += (lines.empty() ? "" : column == 0 ? "\n" : " ") + word;
  }
  return lines + '\n';
}

/// Exporters put the telling part of a name last.
std::string shortened(const std::string& name, std::size_t width) {
  if (name.size() <= width) return name;
  std::size_t start = name.size() - width + 3;
  while ((name[start] & 0xc0) == 0x80) ++start;  // not inside a character
  return "..." + name.substr(start);
}

std::string marks_of(const Report& report, const Layer& layer, const Summary& summary) {
  const auto is_here = [&](const std::optional<Fault>& fault) {
    return fault && &report.sample.layer_of(fault->index) == &layer;
  };
  if (is_here(report.findings.fault)) return "<- FAULT";
  if (is_here(report.findings.objection)) return "<- GUARD";
  if (summary.headroom <= 0) return "overflows";
  if (summary.drifts) return "drifts";
  return summary.ties > 0 ? "near tie" : "";
}

/// A layer in the table.
struct Line {
  const Layer* layer;
  Summary summary;
  std::string marks;

  bool is_at_fault() const { return marks.starts_with("<-"); }
};

std::vector<Line> lines_of(const Report& report) {
  std::vector<Line> lines;
  for (const Layer& layer : report.sample.layers) {
    const Summary summary = summary_of(layer, report.findings);
    const Line line{&layer, summary, marks_of(report, layer, summary)};
    if (layer.kind == Layer::Kind::input || layer.kind == Layer::Kind::computation ||
        line.is_at_fault()) {
      lines.push_back(line);
    }
  }
  return lines;
}

/// The faults, the first line with each other mark, and the last line. The rest are in turn those
/// with the least headroom and the largest relative error. They keep their order.
std::vector<Line> most_telling(const std::vector<Line>& lines) {
  std::set<std::size_t> chosen{lines.size() - 1};
  std::set<std::string> marks{""};
  std::vector<std::size_t> by_headroom;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (marks.insert(lines[i].marks).second) chosen.insert(i);
    by_headroom.push_back(i);
  }
  std::vector<std::size_t> by_error = by_headroom;
  const auto sort_by = [&](std::vector<std::size_t>& order, auto key) {
    std::ranges::sort(order, {},
                      [&](std::size_t i) { return std::pair(key(lines[i].summary), i); });
  };
  sort_by(by_headroom, [](const Summary& s) { return s.headroom; });
  sort_by(by_error, [](const Summary& s) { return -s.relative_error; });
  for (std::size_t turn = 0; chosen.size() < most_lines; ++turn)
    chosen.insert((turn % 2 == 0 ? by_headroom : by_error)[turn / 2]);
  std::vector<Line> telling;
  telling.reserve(chosen.size());
  for (const std::size_t i : chosen) telling.push_back(lines[i]);
  return telling;
}

std::string table_text(const std::vector<Line>& lines, std::size_t width) {
  measure::Rows rows = {
      {"Layer", "Type", "Lowest", "Highest", "Limit", "Headroom", "Error", "Relative"}};
  for (const auto& [layer, s, marks] : lines) {
    const auto cell = [](bool has_value, const std::string& text) {
      return has_value ? text : "-";
    };
    rows.push_back({shortened(layer->name, width), layer->type,
                    cell(s.low <= s.high, fmt::format("{:.3g}", s.low)),
                    cell(s.low <= s.high, fmt::format("{:.3g}", s.high)),
                    s.limit ? fmt::format("2^{}", *s.limit) : "-",
                    cell(std::isfinite(s.headroom), fmt::format("{:.1f}", s.headroom)),
                    cell(s.is_compared, fmt::format("{:.1e}", s.error)),
                    cell(s.is_compared, fmt::format("{:.1e}", s.relative_error)), marks});
  }
  return measure::table_of(rows, 2);
}

std::string layers_text(const Report& report, bool is_whole) {
  const std::vector<Line> lines = lines_of(report);
  if (is_whole || lines.size() <= most_lines) return table_text(lines, name_width);
  return table_text(most_telling(lines), name_width_in_summary) +
         fmt::format("These are the {} of {} layers that matter most. --layers prints them all.\n",
                     most_lines, lines.size());
}

/// Which tensor of one kind has the largest part of its numbers round to zero.
std::string vanished_text(const Report& report, Layer::Kind kind, std::string_view what) {
  std::int64_t vanished = 0;
  std::int64_t count = 0;
  double largest_part = 0;
  std::string worst;
  for (const Layer& layer : report.sample.layers) {
    if (layer.kind != kind) continue;
    const Reading& reading = report.findings.readings[layer.instructions[0]];
    vanished += reading.vanished;
    count += reading.count;
    if (reading.vanished == 0) continue;
    const double part = static_cast<double>(reading.vanished) / static_cast<double>(reading.count);
    if (part <= largest_part) continue;
    largest_part = part;
    worst = fmt::format("{}, with {} of {}", layer.title(), reading.vanished, reading.count);
  }
  if (vanished == 0) return "";
  return paragraph(
      fmt::format("Rounded to zero: {} of the {} numbers in the {}. Most affected is {}.", vanished,
                  count, what, worst));
}

std::string ties_text(const Report& report) {
  std::int64_t ties = 0;
  const Layer* first = nullptr;
  for (const Layer& layer : report.sample.layers) {
    ties += summary_of(layer, report.findings).ties;
    if (ties > 0 && first == nullptr) first = &layer;
  }
  if (first == nullptr || report.findings.fault) return "";
  return paragraph(fmt::format(
      "{} decision{} fell the other way than in floating point, first in {}. The numbers were "
      "closer to a tie than their rounding error, so a run may give either answer there. More "
      "--frac-bits make that rarer. The check went on with fixed point's choice.",
      ties, ties == 1 ? "" : "s", first->title()));
}

std::string harmless_drift_text(const Report& report) {
  if (!report.findings.will_do()) return "";
  for (const Layer& layer : report.sample.layers) {
    if (layer.kind != Layer::Kind::computation) continue;
    if (!summary_of(layer, report.findings).drifts) continue;
    return paragraph(fmt::format(
        "The first to drift is {}, but no drift reaches an output or a decision.", layer.title()));
  }
  return "";
}

std::string guard_text(const Report& report) {
  const Findings& findings = report.findings;
  if (!findings.settings.guard) return "";
  if (findings.objection) return paragraph(sentence_of(report.sample, *findings.objection));
  if (findings.is_complete) {
    const ValueRange range = findings.settings.range;
    return fmt::format("The guard would let this sample pass{}.\n",
                       range == ValueRange::automatic
                           ? ""
                           : fmt::format(" with --range {}", runtime::name_of(range)));
  }
  return "The guard would not let this sample pass.\n";
}

/// "Least headroom: 12.3 bits, in layer ...", and the outputs' error.
std::string margins_text(const Sample& sample, const Findings& findings) {
  const auto least = std::ranges::min_element(findings.readings, {}, &Reading::headroom);
  const bool has_ties = std::ranges::any_of(
      findings.readings, [](const Reading& reading) { return reading.ties > 0; });
  double error = 0;
  for (const int result : sample.program.results) {
    error = std::max(error, findings.readings[result].error);
  }
  std::string text = fmt::format("{} outputs are off by at most {:.2g}",
                                 has_ties ? "Apart from near ties, the" : "The", error);
  if (std::isfinite(least->headroom())) {
    text +=
        fmt::format(", and the least headroom is {:.1f} bits, in {}", least->headroom(),
                    sample.layer_of(static_cast<int>(least - findings.readings.begin())).title());
  }
  return paragraph(text + ".");
}

}  // namespace

Summary summary_of(const Layer& layer, const Findings& findings) {
  Summary summary;
  for (const int index : layer.instructions) {
    const Reading& reading = findings.readings[index];
    summary.ties += reading.ties;
    summary.vanished += reading.vanished;
    if (!reading.limit || (summary.limit && reading.headroom() >= summary.headroom)) continue;
    summary.limit = reading.limit;
    summary.headroom = reading.headroom();
  }
  for (const int index : layer.results) {
    const Reading& reading = findings.readings[index];
    summary.low = std::min(summary.low, reading.low);
    summary.high = std::max(summary.high, reading.high);
    summary.is_compared |= reading.count > 0;
    summary.error = std::max(summary.error, reading.error);
    summary.relative_error = std::max(summary.relative_error, reading.error / reading.yardstick);
    summary.drifts |= reading.drifts;
  }
  return summary;
}

std::string sentence_of(const Sample& sample, const Fault& fault) {
  std::string text = fmt::format("{} {}.", sample.layer_of(fault.index).title(), fault.text);
  text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

std::string findings_text(const Report& report, bool is_whole) {
  const Findings& findings = report.findings;
  std::string text = fmt::format(
      "In {} with {} fractional bits. Headroom is in bits, and the tolerance is {}.\n\n{}\n",
      findings.ring, findings.settings.frac_bits, report.tolerance, layers_text(report, is_whole));
  text += vanished_text(report, Layer::Kind::input, "inputs");
  text += vanished_text(report, Layer::Kind::weight, "weights");
  text += ties_text(report) + harmless_drift_text(report);
  if (findings.fault) text += paragraph(sentence_of(report.sample, *findings.fault));
  if (findings.will_do()) text += margins_text(report.sample, findings);
  return text + guard_text(report);
}

std::string advice_text(const Report& report) {
  const Findings& findings = report.findings;
  if (findings.will_do()) {
    const double bound = findings.settings.max_abs == 0 ? max_abs_for(report.sample, findings) : 0;
    // There the guard already narrows what a ReLU or a max pool takes.
    const bool is_narrow =
        findings.settings.guard && findings.settings.range == ValueRange::network;
    const std::string hint = fmt::format(
        "If your data is never 8 times as large, --max-abs {} {}.\n", bound,
        is_narrow ? "holds. `tercet cost` shows what it saves" : "makes comparisons cheaper");
    return "These settings will do for this sample.\n" + (bound > 0 ? hint : "");
  }
  if (report.suggestion) {
    return fmt::format(
        "These settings will not do. The sample passes this check with\n\n  {}\n\n{}",
        options_for(report.suggestion->settings, findings.settings),
        margins_text(report.sample, *report.suggestion));
  }
  if (!findings.hopeless) {
    return "These settings will not do, nor did any other ring and precision that was tried.\n";
  }
  const bool was_named = findings.fault && findings.fault->index == findings.hopeless->index;
  return (was_named ? "" : paragraph(sentence_of(report.sample, *findings.hopeless))) +
         "No ring or precision would do. Change the model or its inputs.\n";
}

}  // namespace tercet::check
