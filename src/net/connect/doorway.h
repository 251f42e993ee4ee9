#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "net/connect/line.h"
#include "net/connect/listener.h"

namespace tercet::net {

/// Takes a worker's connections, in one thread. Strangers get a bounded number of places, for a
/// bounded time, so they cannot stall those whose keys are pinned.
class Doorway {
 public:
  /// A caller who has proved a pinned key, and its first text.
  struct Caller {
    Line line;
    std::string text;
  };

  /// `context` must outlive it.
  Doorway(const TlsContext& context, Listener listener, std::vector<crypto::PublicKey> pins,
          std::function<void(const std::string&)> on_rejection);

  /// Replaces the keys that later callers may have.
  void pin(std::vector<crypto::PublicKey> pins) { pins_ = std::move(pins); }

  /// Waits until something happens, or until `deadline`.
  std::vector<Caller> wait(Clock::time_point deadline);

 private:
  struct Visitor {
    Line line;
    Clock::time_point deadline;
  };

  bool advance(Visitor& visitor, std::vector<Caller>& callers);
  void make_room();

  const TlsContext& context_;
  TcpConnector tcp_;
  std::vector<crypto::PublicKey> pins_;
  std::function<void(const std::string&)> on_rejection_;
  std::list<Visitor> visitors_;  // oldest first
};

}  // namespace tercet::net
