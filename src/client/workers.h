#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "worker/committee.h"
#include "worker/request.h"

namespace tercet::client {

/// All the workers of a session, as its client reaches them. Any thread may call `drop`.
class Workers {
 public:
  virtual ~Workers() = default;

  virtual const worker::Committee& committee() const = 0;
  /// The client, under the name that the workers know it by.
  virtual const worker::Principal& self() const = 0;
  /// If the client and the workers are one program: the holder that speaks for it.
  virtual std::optional<RoleId> stand_in() const = 0;

  /// `data` and the result have an entry for each worker. No reply's terms may be more than
  /// `term_bytes` in all.
  virtual std::vector<worker::Reply> exchange(const worker::Request& request,
                                              std::vector<worker::Data> data,
                                              std::size_t term_bytes) = 0;
  virtual void drop(worker::Id id) noexcept = 0;

  /// What the client itself has sent since this was last asked.
  virtual std::int64_t take_bytes_sent() { return 0; }
};

}  // namespace tercet::client
