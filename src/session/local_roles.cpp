#include "session/local_roles.h"

#include <exception>
#include <mutex>
#include <thread>

#include "base/require.h"
#include "session/job.h"

namespace tercet::session {

LocalRoles::LocalRoles(Roster roster)
    : roster_(std::move(roster)), meshes_(net::connect_in_memory(roster_.names())) {
  for (net::Mesh& mesh : meshes_) protocols_.push_back(start_protocol(roster_, mesh));
}

void LocalRoles::run(const std::function<void(RoleId)>& part) {
  if (failed_) fail(Failure::other, "the session ended with an earlier error; start a new one");
  std::mutex mutex;
  std::exception_ptr first_error;
  const auto stop = [&](RoleId role) {
    const std::lock_guard lock(mutex);
    if (!first_error) first_error = std::current_exception();
    mesh(role).abort("it failed");
  };
  {
    std::vector<std::jthread> threads;
    for (int index = 0; index < size(); ++index) {
      try {
        threads.emplace_back([&, role = RoleId{index}] {
          try {
            part(role);
          } catch (...) {
            stop(role);
          }
        });
      } catch (...) {
        stop({index});
      }
    }
  }
  failed_ = first_error != nullptr;
  if (failed_) std::rethrow_exception(first_error);
}

}  // namespace tercet::session
