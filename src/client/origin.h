#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "runtime/underflow.h"
#include "tercet/array.h"
#include "worker/request.h"

namespace tercet::client {

/// What a client keeps of an array that it has brought, for as long as the tensor lives.
class Origin {
 public:
  /// The bytes of all arrays that one client keeps.
  using Total = std::shared_ptr<std::atomic<std::int64_t>>;
  static constexpr std::int64_t most_bytes = std::int64_t{256} << 20;

  /// It keeps floating `values` if `roster` may get more fractional bits, and `total` has room.
  Origin(worker::Bring request, const Array& values, const runtime::Roster& roster, Total total);
  Origin(const Origin&) = delete;
  Origin& operator=(const Origin&) = delete;
  ~Origin();

  /// True if an array like this would be kept now.
  static bool would_keep(const Array& values, const runtime::Roster& roster, const Total& total);

  const worker::Bring& request() const { return request_; }
  const std::optional<Array>& values() const { return values_; }
  const runtime::Smallness& smallness() const { return smallness_; }

 private:
  worker::Bring request_;
  std::optional<Array> values_;
  runtime::Smallness smallness_;
  Total total_;
};

}  // namespace tercet::client
