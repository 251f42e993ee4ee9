#pragma once

#include <functional>

#include "tercet/export.h"

namespace tercet {

/// While it lives, this thread's long calls report to it, and it can stop them. It takes the place
/// of an earlier one until it ends, which must be on the same thread.
class TERCET_API Watch {
 public:
  /// `on_progress` is called on this thread, up to ten times a second, with the part of the call
  /// that is done. If it has been called, it is called once more with 1 when the call ends.
  ///
  /// If it throws, the call stops as after a failure: a local session ends, and a connected one or
  /// a `Party` loses its connection. It may free tensors, but must not use their session.
  explicit Watch(std::function<void(double)> on_progress);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

 private:
  std::function<void(double)> on_progress_;
  const std::function<void(double)>* earlier_;
};

}  // namespace tercet
