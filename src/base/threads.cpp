#include "base/threads.h"

#include <sched.h>

// Boost 1.74's Asio uses std::exchange without including it.
#include <utility>

#include <algorithm>
#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <charconv>
#include <climits>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include "base/require.h"
#include "base/tally.h"

// This is Asio's pool, whose idle threads sleep. oneTBB spins between short products, and OpenMP
// hangs in a forked child.

namespace tercet {
namespace {

/// The indices of one call, which its caller and the pool's threads take in turn.
class Loop {
 public:
  Loop(std::int64_t count, const std::function<void(std::int64_t)>& task)
      : count_(count), task_(task) {}

  void work() {
    for (std::int64_t index = next_++; index < count_; index = next_++) {
      std::exception_ptr error;
      try {
        if (!has_failed_) task_(index);
      } catch (...) {
        has_failed_ = true;
        error = std::current_exception();
      }
      const std::lock_guard lock(mutex_);
      if (!error_) error_ = std::move(error);
      if (++done_ == count_) finished_.notify_all();
    }
  }

  void wait() {
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return done_ == count_; });
    // A helper may outlive the call, and should not be the one to destroy the error.
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  const std::int64_t count_;
  const std::function<void(std::int64_t)>& task_;  // used only while the caller waits
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::int64_t done_ = 0;
  std::exception_ptr error_;
};

int allowed_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

int most_threads() {
  const char* variable = std::getenv("TERCET_THREADS");
  if (variable == nullptr || *variable == '\0') return INT_MAX;
  const char* end = variable + std::strlen(variable);
  int count = 0;
  require(std::from_chars(variable, end, count).ptr == end && count > 0,
          "TERCET_THREADS must be a whole number above 0; mend it, or unset it to use every core");
  return count;
}

}  // namespace

int core_count() {
  static const int count = std::min(allowed_cores(), most_threads());
  return count;
}

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  if (count > 1) tally.tasks += count;
  const std::int64_t helpers = std::min<std::int64_t>(count, core_count()) - 1;
  if (helpers <= 0) {
    for (std::int64_t index = 0; index < count; ++index) task(index);
    return;
  }
  // Its idle threads sleep instead of spinning, since several roles may share a machine. It is
  // never destroyed: a forked child has none of them to join, and does all its work in the caller.
  static auto& pool = *new boost::asio::thread_pool(core_count() - 1);
  const auto loop = std::make_shared<Loop>(count, task);
  for (std::int64_t i = 0; i < helpers; ++i) boost::asio::post(pool, [loop] { loop->work(); });
  loop->work();
  loop->wait();
}

void parallel_ranges(std::int64_t count, std::size_t item_size,
                     const std::function<void(std::int64_t, std::int64_t)>& task) {
  constexpr std::int64_t range_bytes = 512 << 10;  // which take longer than waking a thread
  const std::int64_t length =
      std::max<std::int64_t>(range_bytes / static_cast<std::int64_t>(item_size), 1);
  if (count < 4 * length) return task(0, count);
  parallel_for((count + length - 1) / length, [&](std::int64_t range) {
    task(range * length, std::min(length, count - range * length));
  });
}

}  // namespace tercet
