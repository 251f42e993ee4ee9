#pragma once

#include <array>
#include <csignal>

namespace tercet::command {

/// While it lives, a signal that asks the process to end is only noted, in whichever thread it
/// arrives. The destructor delivers it, so that everything made later is cleaned up first.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

  /// Throws if such a signal has arrived.
  void check() const;

 private:
  static constexpr std::array signals = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};

  std::array<struct sigaction, signals.size()> previous_{};
};

}  // namespace tercet::command
