#include "support/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "base/require.h"

namespace tercet::command {

TemporaryFolder::TemporaryFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const std::filesystem::path parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string name = parent / "tercet-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    fail(Failure::other, "cannot make a temporary folder in {}: {}; set TMPDIR to another place",
         parent.string(), std::strerror(errno));
  }
  path_ = std::filesystem::absolute(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::add(std::string_view name, std::string_view contents) const {
  std::string path = path_of(name);
  if (!(std::ofstream(path, std::ios::binary) << contents << std::flush)) {
    fail(Failure::other, "cannot write {}: {}; set TMPDIR to another place", path,
         std::strerror(errno));
  }
  std::filesystem::permissions(
      path, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  return path;
}

}  // namespace tercet::command
