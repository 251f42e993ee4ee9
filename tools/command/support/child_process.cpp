#include "support/child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/require.h"

namespace tercet::command {
namespace {

constexpr int exec_failed = 127;

/// Runs between fork and exec, with all signals blocked, and makes only async-signal-safe calls.
[[noreturn]] void become_child(pid_t parent, char* const* words, const std::vector<int>& shared) {
  std::signal(SIGTERM, SIG_DFL);
  if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent) _exit(exec_failed);
  for (const int descriptor : shared) fcntl(descriptor, F_SETFD, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execv("/proc/self/exe", words);
  _exit(exec_failed);
}

int reap(pid_t id) {
  int status = 0;
  while (waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

ChildProcess::ChildProcess(std::vector<std::string> arguments, const std::vector<int>& shared) {
  std::vector<char*> words = {program_invocation_name};
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, there would be no status to wait for

  // Until its exec the child has this process's handlers, which would swallow an early SIGTERM.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) become_child(parent, words.data(), shared);
  const int cause = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (child < 0) fail(Failure::other, "cannot start a process: {}", std::strerror(cause));
  id_ = child;
}

ChildProcess::ChildProcess(ChildProcess&& other) noexcept : id_(std::exchange(other.id_, 0)) {}

ChildProcess::~ChildProcess() {
  terminate();
  if (id_ != 0) reap(id_);
}

void ChildProcess::terminate() const {
  if (id_ == 0) return;
  kill(id_, SIGTERM);
  kill(id_, SIGCONT);  // a stopped process does not act on SIGTERM
}

std::string ChildProcess::wait() {
  ensure(id_ != 0, "a process was waited for twice");
  const int status = reap(std::exchange(id_, 0));
  if (WIFSIGNALED(status)) {
    return fmt::format("was ended by signal {} ({}){}", WTERMSIG(status),
                       strsignal(WTERMSIG(status)),
                       WTERMSIG(status) == SIGKILL ? ", perhaps for lack of memory" : "");
  }
  if (WEXITSTATUS(status) == exec_failed) return "could not be started from /proc/self/exe";
  return fmt::format("ended with status {}", WEXITSTATUS(status));
}

}  // namespace tercet::command
