#pragma once

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <string_view>

#include "base/descriptor.h"
#include "base/require.h"

namespace tercet::fuzz {

/// For a parser that takes a path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents) {
    ensure(write(file_.number(), contents.data(), contents.size()) == std::ssize(contents),
           "a file in memory cannot be written");
  }
  std::filesystem::path path() const { return fmt::format("/proc/self/fd/{}", file_.number()); }

 private:
  Descriptor file_{memfd_create("input", 0)};
};

}  // namespace tercet::fuzz
