#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace tercet::command {

/// Another instance of this executable. It ends when this object does, or this process.
///
/// It is ended by SIGTERM, not SIGKILL, so that one that is writing its outputs finishes that.
class ChildProcess {
 public:
  /// The child inherits the descriptors in `shared` under their numbers. Call it from the main
  /// thread: the child takes the end of the calling thread for that of its parent.
  ChildProcess(std::vector<std::string> arguments, const std::vector<int>& shared);
  ChildProcess(ChildProcess&& other) noexcept;
  ChildProcess& operator=(ChildProcess&&) = delete;
  ~ChildProcess();

  /// Asks it to end, without waiting.
  void terminate() const;

  /// Waits for its end, and describes it: "was ended by signal 9 (Killed)".
  std::string wait();

 private:
  pid_t id_ = 0;
};

}  // namespace tercet::command
