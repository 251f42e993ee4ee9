#pragma once

#include <nlohmann/json.hpp>

#include "committee/session_file.h"
#include "measure/links.h"
#include "tercet/settings.h"

// What the JSON of `tercet cost` and of `tercet bench` have in common.

namespace tercet::measure {

using Json = nlohmann::ordered_json;

inline Json link_json(const Link& link) {
  const double megabits = link.shape.bits_per_second / 1e6;
  return {{"name", link.name},
          {"round_trip_ms", link.shape.round_trip_seconds * 1e3},
          {"megabits_per_second", megabits > 0 ? Json(megabits) : Json()}};
}

inline Json settings_json(const Settings& settings) {
  const bool has_modulus = !settings.modulus.empty();
  return {{"holders", settings.holders},
          {"ring_bits", has_modulus ? Json() : Json(settings.ring_bits)},
          {"modulus", has_modulus ? Json(settings.modulus) : Json()},
          {"frac_bits", settings.frac_bits},
          {"rounding", committee::name_of(settings.rounding)},
          {"guard", settings.guard},
          {"range", runtime::name_of(settings.range)},
          {"max_abs", settings.max_abs > 0 ? Json(settings.max_abs) : Json()}};
}

/// A file's name need not be UTF-8, so bad bytes are replaced.
inline std::string text_of(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tercet::measure
