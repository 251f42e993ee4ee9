#include "measure/links.h"

#include "base/require.h"

namespace tercet::measure {

Link link_named(const std::string& name) {
  if (name == "loopback") return {name, {}};
  if (name == "lan") return {name, {.round_trip_seconds = 0.5e-3, .bits_per_second = 1e9}};
  if (name == "wan") return {name, {.round_trip_seconds = 40e-3, .bits_per_second = 100e6}};
  refuse("there is no link \"{}\"; choose loopback, lan or wan", name);
}

std::string describe(const Link& link) {
  if (!link.shape.is_shaped()) return link.name;
  const double megabits = link.shape.bits_per_second / 1e6;
  return fmt::format("{} ({}, {:g} ms round trip)", link.name,
                     megabits > 0 ? fmt::format("{:g} Mbit/s", megabits) : "any bandwidth",
                     link.shape.round_trip_seconds * 1e3);
}

}  // namespace tercet::measure
