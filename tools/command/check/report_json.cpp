#include "analysis/check/advice.h"
#include "check/report.h"
#include "measure/json_parts.h"

namespace tercet::check {
namespace {

using measure::Json;

constexpr int check_format = 1;

std::string_view name_of(Fault::Kind kind) {
  switch (kind) {
    case Fault::Kind::no_room:
      return "no_room";
    case Fault::Kind::overflow:
      return "overflow";
    case Fault::Kind::guard:
      return "guard";
    case Fault::Kind::drift:
      return "drift";
    case Fault::Kind::rounding:
      return "rounding";
    case Fault::Kind::domain:
      return "domain";
    case Fault::Kind::not_finite:
      return "not_finite";
    case Fault::Kind::output_type:
      break;
  }
  return "output_type";
}

Json json_of(const Sample& sample, const std::optional<Fault>& fault) {
  if (!fault) return {};
  const Layer& layer = sample.layer_of(fault->index);
  return {{"kind", name_of(fault->kind)},
          {"layer", layer.name},
          {"type", layer.type},
          {"message", sentence_of(sample, *fault)}};
}

/// An infinite number, which stands for none, is written as null.
Json json_of(const Layer& layer, const Findings& findings) {
  const Summary summary = summary_of(layer, findings);
  return {{"name", layer.name},
          {"type", layer.type},
          {"lowest", summary.low},
          {"highest", summary.high},
          {"limit_bits", summary.limit ? Json(*summary.limit) : Json()},
          {"headroom_bits", summary.headroom},
          {"error", summary.is_compared ? Json(summary.error) : Json()},
          {"relative_error", summary.is_compared ? Json(summary.relative_error) : Json()},
          {"drifts", summary.drifts},
          {"near_ties", summary.ties},
          {"rounded_to_zero", summary.vanished}};
}

Json suggestion_of(const Report& report) {
  if (!report.suggestion) return {};
  const Settings& settings = report.suggestion->settings;
  return {{"protocol", settings.protocol},
          {"range", runtime::name_of(settings.range)},
          {"ring_bits", settings.ring_bits},
          {"frac_bits", settings.frac_bits},
          {"options", options_for(settings, report.findings.settings)}};
}

}  // namespace

std::string json_of(const Report& report) {
  const Findings& findings = report.findings;
  const bool passes_guard = findings.is_complete && !findings.objection;
  const double max_abs = max_abs_for(report.sample, findings);
  Json json = {{"version", check_format},
               {"protocol", findings.settings.protocol},
               {"settings", measure::settings_json(findings.settings)},
               {"tolerance", report.tolerance},
               {"will_do", findings.will_do()},
               {"fault", json_of(report.sample, findings.fault)},
               {"beyond_any_settings", json_of(report.sample, findings.hopeless)},
               {"passes_guard", findings.settings.guard ? Json(passes_guard) : Json()},
               {"guard_objection", json_of(report.sample, findings.objection)},
               {"suggestion", suggestion_of(report)},
               {"max_abs", max_abs > 0 ? Json(max_abs) : Json()},
               {"layers", Json::array()}};
  for (const Layer& layer : report.sample.layers) {
    if (layer.kind != Layer::Kind::move) json["layers"].push_back(json_of(layer, findings));
  }
  return measure::text_of(json);
}

}  // namespace tercet::check
