#include "analysis/cost/time_model.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/require.h"

namespace tercet::measure {
namespace {

/// Under every protocol the first two holders wait for each other. Any other role may be a dealer.
constexpr int roles_in_step = 2;

constexpr double cores = 2;
constexpr double nanosecond = 1e-9;

/// With stored material the holders still read and use each byte, but nobody makes or encrypts it.
constexpr double stored_share = 0.5;

/// The bytes on the busiest link that leaves one of the first `senders` roles.
double busiest_link(const Forecast& forecast, const PhaseCost& phase, int senders) {
  double most = 0;
  for (int role = 0; role < senders; ++role) {
    const auto sent = static_cast<double>(phase.bytes_sent.at(forecast.roster.names()[role]));
    most = std::max(most, sent * forecast.busiest_share[role]);
  }
  return most;
}

double processor_seconds(const Forecast& forecast, Dealt dealt) {
  const protocols::TimeCosts& prices = forecast.roster.protocol().time;
  const auto provided = static_cast<double>(forecast.provider_bytes());
  const double words = static_cast<double>(forecast.roster.ring().word_size()) / 8;
  const double work =
      (static_cast<double>(forecast.bytes()) - provided) * prices.holder_byte +
      provided * prices.provider_byte * (dealt == Dealt::stored ? stored_share : 1) +
      forecast.multiply_adds * prices.multiply_add * words * words;
  return work * nanosecond / cores;
}

double latency_of(const PhaseCost& phase, const net::LinkShape& link) {
  return static_cast<double>(phase.rounds) * link.round_trip_seconds / 2;
}

}  // namespace

double TimeEstimate::seconds() const {
  return std::max(busiest_link, latency + transfer + processor);
}

TimeEstimate estimate_time(const Forecast& forecast, const net::LinkShape& link, Dealt dealt) {
  const PhaseCost& phase = forecast.statistics.compute;
  const int senders = dealt == Dealt::live ? static_cast<int>(forecast.roster.names().size())
                                           : forecast.roster.settings().holders;
  return {.latency = latency_of(phase, link),
          .transfer = link.seconds_for(busiest_link(forecast, phase, roles_in_step)),
          .processor = processor_seconds(forecast, dealt),
          .busiest_link = link.seconds_for(busiest_link(forecast, phase, senders))};
}

double seconds_around(const Forecast& forecast, const net::LinkShape& link) {
  double seconds = 0;
  for (const PhaseCost* phase : {&forecast.statistics.input, &forecast.statistics.output}) {
    const double barrier = link.round_trip_seconds / 2;
    const double work =
        static_cast<double>(total_bytes(*phase)) * forecast.roster.protocol().time.holder_byte;
    seconds += latency_of(*phase, link) + barrier + work * nanosecond / cores +
               link.seconds_for(busiest_link(forecast, *phase, forecast.roster.settings().holders));
  }
  return seconds;
}

}  // namespace tercet::measure
