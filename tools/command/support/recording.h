#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/role.h"

// A file of all the payloads that one role received, for the demo and for tests. Each comes after
// two 64-bit numbers in this machine's byte order: its sender's index and its size.

namespace tercet::command {

class Recorder {
 public:
  /// Only its owner can read the file, since several roles' recordings together give away secrets.
  explicit Recorder(const std::string& path);

  void add(RoleId from, std::span<const std::byte> payload);

 private:
  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

/// The payloads from `sender`, in order.
std::vector<std::string> read_recording(const std::string& path, RoleId sender);

}  // namespace tercet::command
