#pragma once

#include "analysis/cost/forecast.h"
#include "net/shaping.h"

namespace tercet::measure {

/// Where the holders get the provider's material from.
enum class Dealt { live, stored };

/// An estimate of the compute phase. A role that deals runs ahead of the others, so its links
/// are busy beside their work. All else adds up:
///
///     max(busiest_link, latency + transfer + processor)
struct TimeEstimate {
  /// Half a round trip for each round.
  double latency = 0;
  /// The busiest link that leaves one of the two holders who wait for each other.
  double transfer = 0;
  /// A price for each byte and each multiply-add, spread over two cores.
  double processor = 0;
  /// Of all links, a dealer's included.
  double busiest_link = 0;

  double seconds() const;
};

TimeEstimate estimate_time(const Forecast& forecast, const net::LinkShape& link,
                           Dealt dealt = Dealt::live);

/// An estimate of what the input and output phases add.
double seconds_around(const Forecast& forecast, const net::LinkShape& link);

}  // namespace tercet::measure
