#pragma once

#include <memory>

namespace tercet::net {

class Transport;

/// A network to imitate. Each direction of each link has the whole bandwidth to itself.
struct LinkShape {
  /// A message takes half of it, after its last byte has left.
  double round_trip_seconds = 0;
  /// Zero means no limit.
  double bits_per_second = 0;

  bool is_shaped() const { return round_trip_seconds > 0 || bits_per_second > 0; }

  /// How long a link is busy with that many bytes.
  double seconds_for(double bytes) const {
    return bits_per_second > 0 ? 8 * bytes / bits_per_second : 0;
  }
};

/// Holds each frame back until it would have arrived over such a link. The sender stamps it with
/// that time and the receiver waits for it, so all roles must be on one machine, and all must
/// shape their links from the same frame on.
std::unique_ptr<Transport> make_shaped_transport(std::unique_ptr<Transport> inner, LinkShape shape);

}  // namespace tercet::net
