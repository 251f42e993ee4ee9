#pragma once

#include "analysis/workloads.h"
#include "tercet/settings.h"

namespace tercet::measure {

/// The least processor time that one unit of work took here, in seconds.
struct Rates {
  double multiply_add;
  double aes_byte;
  /// At both ends of a TLS link on loopback.
  double sent_byte;
};

/// Takes about a second.
Rates measure_rates(const Settings& settings);

/// The work of all roles that a run cannot do without, in seconds on all cores at those rates.
struct Floor {
  double multiplying, drawing, sending;

  double seconds() const { return multiplying + drawing + sending; }
};

/// Runs the workload once in this process, to count its work.
Floor floor_of(const Workload& workload, const Settings& settings, const Rates& rates);

}  // namespace tercet::measure
