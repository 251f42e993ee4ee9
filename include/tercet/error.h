#pragma once

#include <stdexcept>
#include <string>

#include "tercet/export.h"

namespace tercet {

/// Why an operation failed. The numbers are the exit statuses of the `tercet` command.
enum class Failure {
  other = 1,
  refused = 2,   ///< Bad usage, file, model or value, found before any secret left its owner.
  peer = 3,      ///< Another role or the network failed.
  range = 4,     ///< A value left the ring's range during the computation.
  cheating = 5,  ///< Under `spdz2k`, a check has shown that a holder deviated from the protocol.
};

/// What every Tercet function throws. The message names the cause and holds no secret value.
class TERCET_API Error : public std::runtime_error {
 public:
  Error(Failure failure, const std::string& message)
      : std::runtime_error(message), failure_(failure) {}

  Failure failure() const noexcept { return failure_; }

 private:
  Failure failure_;
};

}  // namespace tercet
