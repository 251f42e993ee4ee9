#include "support/launcher.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

#include "base/descriptor.h"
#include "base/require.h"
#include "base/shapes.h"
#include "base/threads.h"
#include "committee/session_draft.h"
#include "crypto/identity.h"
#include "net/connect/listener.h"
#include "support/child_process.h"
#include "support/console.h"
#include "support/report.h"
#include "support/signals.h"
#include "support/temporary_folder.h"

namespace tercet::command {
namespace {

using Clock = std::chrono::steady_clock;

/// A role that blames a peer may be heard just before that peer's own account.
constexpr auto wait_for_root_cause = std::chrono::seconds(1);
constexpr int tick_milliseconds = 100;

struct Role {
  std::string name;
  ChildProcess process;
  /// Closed once the role has ended.
  Descriptor pipe;
  Report report = {};

  bool running() const { return pipe.number() >= 0; }
};

Role start_role(const std::string& name, std::vector<std::string> arguments,
                const net::Listener& listener) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail(Failure::other, "cannot make a pipe: {}", std::strerror(errno));
  }
  Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  arguments.push_back(fmt::format("--listener-descriptor={}", listener.descriptor()));
  arguments.push_back(fmt::format("--report-descriptor={}", writing.number()));
  return {name, ChildProcess(std::move(arguments), {listener.descriptor(), writing.number()}),
          std::move(reading)};
}

/// All listeners are bound before any role starts, so no port can be lost and no dial fails.
std::vector<Role> start_roles(const runtime::Roster& roster, const Plan& plan,
                              const RoleOptions& options, const TemporaryFolder& folder) {
  std::vector<net::Listener> listeners;
  std::vector<committee::RoleDraft> drafts;
  for (const std::string& name : roster.names()) {
    const crypto::Identity identity = crypto::Identity::generate();
    folder.add(name + ".key", identity.to_pem());
    listeners.push_back(net::Listener::bind({.host = "127.0.0.1", .port = 0}));
    drafts.push_back({.key = identity.public_key(), .address = listeners.back().address()});
  }
  const std::string session = folder.add("session.toml", committee::session_text(roster, drafts));
  const std::string plan_file = folder.add("plan.json", plan.to_json());

  // The roles share this machine's cores, unless `--threads` says how many each may use.
  const std::int64_t threads = std::getenv("TERCET_THREADS") != nullptr
                                   ? core_count()
                                   : divide_up(core_count(), roster.settings().holders);
  std::vector<Role> roles;
  for (const std::string& name : roster.names()) {
    std::vector<std::string> arguments = {
        "party",          plan_file,       "--session=" + session,
        "--role=" + name, "--allow-plain", "--key=" + folder.path_of(name + ".key")};
    arguments.push_back(fmt::format("--threads={}", threads));
    if (const auto own = options.find(name); own != options.end()) {
      arguments.insert(arguments.end(), own->second.begin(), own->second.end());
    }
    roles.push_back(start_role(name, std::move(arguments), listeners[roles.size()]));
  }
  return roles;
}

/// Takes in the roles' reports for up to one tick. Throws if a role ended without a word.
void listen_to(std::vector<Role>& roles) {
  std::vector<pollfd> pipes;
  pipes.reserve(roles.size());
  for (const Role& role : roles) pipes.push_back({.fd = role.pipe.number(), .events = POLLIN});
  if (poll(pipes.data(), pipes.size(), tick_milliseconds) <= 0) return;

  for (std::size_t i = 0; i < roles.size(); ++i) {
    Role& role = roles[i];
    if (pipes[i].revents == 0 || role.report.read_from(role.pipe.number())) continue;
    role.pipe = Descriptor();
    const std::string end = role.process.wait();
    if (!role.report.costs() && !role.report.failure()) {
      fail(Failure::peer, "the process of {} {}", role.name, end);
    }
  }
}

/// Returns when all roles have ended well, or throws as soon as the root cause is known.
void supervise(std::vector<Role>& roles, std::optional<TemporaryFolder>& folder,
               const DeferredSignals& signals) {
  ProgressBar bar;
  std::optional<Error> blame;
  Clock::time_point deadline = Clock::time_point::max();
  while (std::ranges::any_of(roles, &Role::running) && Clock::now() < deadline) {
    signals.check();
    listen_to(roles);
    double done = 1;
    for (const Role& role : roles) {
      done = std::min(done, role.report.costs() ? 1 : role.report.progress());
      const std::optional<Error>& failure = role.report.failure();
      if (failure && failure->failure() != Failure::peer) throw Error(*failure);
      if (failure && !blame) {
        blame = failure;
        deadline = Clock::now() + wait_for_root_cause;
      }
    }
    if (std::ranges::all_of(roles, [](const Role& role) { return role.report.agreed(); })) {
      folder.reset();
      bar.show(done);
    }
  }
  if (blame) throw Error(*blame);
}

}  // namespace

CostsByRole launch(const runtime::Roster& roster, const Plan& plan, const RoleOptions& options) {
  const DeferredSignals signals;
  std::optional<TemporaryFolder> folder(std::in_place);
  std::vector<Role> roles = start_roles(roster, plan, options, *folder);
  try {
    supervise(roles, folder, signals);
  } catch (...) {
    for (const Role& role : roles) role.process.terminate();
    throw;
  }
  CostsByRole costs;
  for (const Role& role : roles) costs[role.name] = role.report.costs().value();
  return costs;
}

}  // namespace tercet::command
