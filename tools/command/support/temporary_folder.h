#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tercet::command {

/// A new folder that only this user can open. The destructor removes it with all that is in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path_of(std::string_view name) const { return path_ / name; }

  /// Writes a file and returns its path. It does not wait for the disk, as `write_file` does.
  std::string add(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace tercet::command
