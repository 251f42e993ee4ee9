#include "base/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <climits>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "base/require.h"

namespace tercet {
namespace {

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

/// Idle workers sleep instead of spinning, since several roles may share a machine.
class Workers {
 public:
  Workers() {
    for (int i = 1; i < core_count(); ++i) std::thread([this] { serve(); }).detach();
  }

  void offer(const std::shared_ptr<Loop>& loop, std::int64_t helpers) {
    const std::lock_guard lock(mutex_);
    offers_.insert(offers_.end(), helpers, loop);
    offered_.notify_all();
  }

 private:
  [[noreturn]] void serve() {
    for (;;) {
      std::unique_lock lock(mutex_);
      offered_.wait(lock, [&] { return !offers_.empty(); });
      const std::shared_ptr<Loop> loop = std::move(offers_.front());
      offers_.pop_front();
      lock.unlock();
      loop->work();
    }
  }

  std::mutex mutex_;
  std::condition_variable offered_;
  std::deque<std::shared_ptr<Loop>> offers_;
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
  const std::int64_t helpers = std::min<std::int64_t>(count, core_count()) - 1;
  if (helpers <= 0) {
    for (std::int64_t index = 0; index < count; ++index) task(index);
    return;
  }
  static Workers& workers = *new Workers;  // never destroyed, since its threads never end
  const auto loop = std::make_shared<Loop>(count, task);
  workers.offer(loop, helpers);
  loop->work();
  loop->wait();
}

}  // namespace tercet
