#include "client/workers.h"

#include <utility>

#include "base/require.h"

namespace tercet::client {

Workers::Turn::Turn(Workers& workers) : workers_(workers) {
  const std::lock_guard lock(workers_.mutex_);
  require(!workers_.is_closed_, "the session is closed; start a new one");
  require(!std::exchange(workers_.is_busy_, true),
          "the session is in the middle of a call, so a watch or a signal handler cannot use it");
}

Workers::Turn::~Turn() {
  const std::lock_guard lock(workers_.mutex_);
  workers_.is_busy_ = false;
  for (const worker::Id id : std::exchange(workers_.dropped_, {})) workers_.forget(id);
}

std::vector<worker::Reply> Workers::exchange(const worker::Request& request,
                                             std::vector<worker::Data> data,
                                             std::size_t term_bytes) {
  const Turn turn(*this);
  return serve(request, std::move(data), term_bytes);
}

void Workers::drop(worker::Id id) noexcept {
  const std::lock_guard lock(mutex_);
  if (!is_busy_) return forget(id);
  try {
    dropped_.push_back(id);
  } catch (const std::bad_alloc&) {
    return;  // then the tensor goes with the session
  }
}

void Workers::close() {
  if (is_closed_) return;
  const Turn turn(*this);
  leave();
  is_closed_ = true;
}

}  // namespace tercet::client
