#pragma once

#include <atomic>
#include <cstdint>

namespace tercet {

/// The work that all threads of this process have done, from which `tercet bench` works out floors.
struct Tally {
  /// Of matrix products and convolutions, as the schoolbook counts them.
  std::atomic<std::int64_t> multiply_adds = 0;
  /// Of streams and hashes. TLS is not counted.
  std::atomic<std::int64_t> aes_bytes = 0;
  /// Of `parallel_for`, however many threads took them.
  std::atomic<std::int64_t> tasks = 0;
};

inline Tally tally;

}  // namespace tercet
