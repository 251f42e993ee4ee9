#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "base/role.h"
#include "tercet/error.h"
#include "worker/request.h"

// How a session starts, and what then wraps its requests. Each opening record follows "tercet\0w"
// and its size in 4 bytes.
//
// The client dials every worker with an `Introduction`, and each answers with a `Welcome`. The
// client sends each an empty text, and the workers dial those before them in the same way. Each
// then welcomes the client again, and all links carry frames: a `Message` from the client, a
// `Ballot` between workers, the protocol's messages, and a `Reply`. Before that reply, the first
// worker may tell the client its progress in single bytes, which no statistic counts.

namespace tercet::worker {

/// Raise it with any change to what clients and workers send each other.
constexpr std::int64_t wire_version = 8;

/// For workers to dial each other, once a client has reached them all.
constexpr std::chrono::seconds time_to_link{10};

/// Before its reply, this worker may send single bytes: the 255ths of a request that are done.
constexpr RoleId reporter{0};

/// The first text on a connection: from a client, or from a worker on that client's behalf.
struct Introduction {
  /// It stays the first field in every version.
  std::int64_t version = wire_version;
  /// `Committee::digest`.
  std::string committee;
  /// Drawn by the client, to tell its sessions apart.
  std::string nonce;
  std::int64_t silence_milliseconds = 0;
  /// From a worker: the client's key, and the release of Tercet that the worker runs.
  std::string client = {};
  std::string release = {};

  static auto fields(auto& x) {
    return std::tie(x.version, x.committee, x.nonce, x.silence_milliseconds, x.client, x.release);
  }
};

/// A worker's word on an introduction, and again once it is linked to the other workers.
struct Welcome {
  /// 0, or else a `Failure` with its message. These two stay the first fields in every version.
  std::int64_t failure = 0;
  std::string message = {};
  std::string client_name = {};
  std::int64_t silence_milliseconds = 0;
  /// A longer message ends the session.
  std::int64_t longest_message = 0;

  static auto fields(auto& x) {
    return std::tie(x.failure, x.message, x.client_name, x.silence_milliseconds, x.longest_message);
  }
};

/// Refuses another version.
Introduction read_introduction(std::string_view text);

/// An encoded `Welcome` that passes `error` on.
std::string refusal_of(const Error& error);
/// Throws the failure that `worker` passes on, if any.
Welcome read_welcome(std::string_view text, const std::string& worker);

/// From a client to one worker. One with a request gets a `Reply`.
struct Message {
  /// Tensors to free first.
  std::vector<Id> dropped = {};
  /// An encoded `Request`, the same for all workers, or nothing.
  std::string request = {};
  Data data = {};

  static auto fields(auto& x) { return std::tie(x.dropped, x.request, x.data); }
};

}  // namespace tercet::worker
