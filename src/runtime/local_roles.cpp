#include "runtime/local_roles.h"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "base/progress.h"
#include "base/require.h"

namespace tercet::runtime {

LocalRoles::LocalRoles(Roster roster)
    : roster_(std::move(roster)), meshes_(net::connect_in_memory(roster_.names())) {
  for (net::Mesh& mesh : meshes_) {
    protocols_.push_back(start_protocol(roster_, mesh));
    mesh.observe([this](RoleId, std::span<const std::byte>) { require_wanted(); });
  }
}

void LocalRoles::run(const std::function<void(RoleId)>& part) {
  if (failed_) fail(Failure::other, "the session ended with an earlier error; start a new one");
  std::mutex mutex;
  std::condition_variable all_ended;
  int running = size();
  std::exception_ptr first_error;
  const auto note_error = [&] {
    const std::lock_guard lock(mutex);
    if (!first_error) first_error = std::current_exception();
  };
  const auto stop = [&](RoleId role) {
    note_error();
    mesh(role).abort("it failed");
  };
  const auto end = [&] {
    const std::lock_guard lock(mutex);
    if (--running == 0) all_ended.notify_one();
  };
  const auto has_ended = [&] {
    std::unique_lock lock(mutex);
    return all_ended.wait_for(lock, progress_interval, [&] { return running == 0; });
  };
  {
    std::vector<std::jthread> threads;
    done_ = 0;
    for (int index = 0; index < size(); ++index) {
      try {
        threads.emplace_back([&, role = RoleId{index}] {
          try {
            part(role);
          } catch (...) {
            stop(role);
          }
          end();
        });
      } catch (...) {
        stop({index});
        end();
      }
    }
    try {
      while (!has_ended()) report_progress(done_);
    } catch (...) {
      note_error();
      is_stopped_ = true;
    }
  }
  failed_ = first_error != nullptr;
  if (failed_) std::rethrow_exception(first_error);
}

std::function<void(double)> LocalRoles::reporter(RoleId role) {
  return [this, role](double done) {
    require_wanted();
    if (role.index == 0) done_ = done;
  };
}

void LocalRoles::require_wanted() const {
  if (is_stopped_) fail(Failure::other, "the call was stopped");
}

}  // namespace tercet::runtime
