#include "support/report.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace tercet::command {
namespace {

enum class Event { agreed, progress, success, failure };

/// A message of `message_size` bytes follows it.
struct Entry {
  Event event = Event::agreed;
  Failure failure = Failure::other;
  double progress = 0;
  RoleCosts costs = {};
  std::size_t message_size = 0;
};
static_assert(std::is_trivially_copyable_v<Entry>);

/// It can only fail if the launcher is gone, and then this process is being ended too.
void send(int pipe, Entry entry, std::string_view message = {}) {
  entry.message_size = message.size();
  std::string bytes(reinterpret_cast<const char*>(&entry), sizeof(entry));
  bytes += message;
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = write(pipe, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) return;
    if (written > 0) rest.remove_prefix(written);
  }
}

}  // namespace

void report_agreed(int pipe) { send(pipe, {.event = Event::agreed}); }

void report_progress(int pipe, double done) {
  send(pipe, {.event = Event::progress, .progress = done});
}

void report_success(int pipe, const RoleCosts& costs) {
  send(pipe, {.event = Event::success, .costs = costs});
}

void report_failure(int pipe, const Error& error) {
  send(pipe, {.event = Event::failure, .failure = error.failure()}, error.what());
}

bool Report::read_from(int pipe) {
  std::array<char, 16384> block{};
  const ssize_t size = read(pipe, block.data(), block.size());
  if (size <= 0) return size < 0 && errno == EINTR;
  unread_.append(block.data(), size);

  for (Entry entry; unread_.size() >= sizeof(entry);) {
    std::memcpy(&entry, unread_.data(), sizeof(entry));
    if (unread_.size() < sizeof(entry) + entry.message_size) break;
    switch (entry.event) {
      case Event::agreed:
        agreed_ = true;
        break;
      case Event::progress:
        progress_ = entry.progress;
        break;
      case Event::success:
        costs_ = entry.costs;
        break;
      case Event::failure:
        failure_.emplace(entry.failure, unread_.substr(sizeof(entry), entry.message_size));
        break;
    }
    unread_.erase(0, sizeof(entry) + entry.message_size);
  }
  return true;
}

}  // namespace tercet::command
