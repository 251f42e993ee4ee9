#pragma once

#include "measure/forecast.h"
#include "net/shaping.h"

namespace tercet::measure {

/// Where the holders get the provider's material from.
enum class Supply { live, stored };

/// An estimate of the compute phase. A provider that only deals runs ahead of the holders, so its
/// link is busy beside their work. All else adds up:
///
///     max(dealing, latency + transfer + processor)
struct TimeEstimate {
  /// Half a round trip for each round.
  double latency = 0;
  /// The bytes of the holder that sends most, as if they all took one link.
  double transfer = 0;
  /// A price for each byte and each multiply-add, spread over two cores.
  double processor = 0;
  /// The provider's busiest link.
  double dealing = 0;

  double seconds() const;
};

TimeEstimate estimate_time(const Forecast& forecast, const net::LinkShape& link,
                           Supply supply = Supply::live);

/// An estimate of what the input and output phases add.
double seconds_around(const Forecast& forecast, const net::LinkShape& link);

}  // namespace tercet::measure
