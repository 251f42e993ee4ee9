#include "support/signals.h"

#include <atomic>

#include "base/require.h"

namespace tercet::command {
namespace {

std::atomic<int> arrived = 0;  // a signal handler can reach nothing but a global

void note(int signal) { arrived = signal; }

}  // namespace

DeferredSignals::DeferredSignals() {
  struct sigaction action {};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < signals.size(); ++i) {
    sigaction(signals[i], nullptr, &previous_[i]);
    if (previous_[i].sa_handler != SIG_IGN) sigaction(signals[i], &action, nullptr);
  }
}

DeferredSignals::~DeferredSignals() {
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &previous_[i], nullptr);
  if (const int signal = arrived.exchange(0); signal != 0) std::raise(signal);
}

void DeferredSignals::check() const {
  if (arrived != 0) fail(Failure::other, "interrupted");
}

}  // namespace tercet::command
