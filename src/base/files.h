#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace tercet {

/// The whole of a file or pipe. `what` names its kind in an error: "plan", "key". Refuses more
/// than `most` bytes, or than fit in memory.
std::string read_file(const std::filesystem::path& path, std::string_view what,
                      std::size_t most = SIZE_MAX);

/// As `read_file`, but refuses a file that its group or other users may read or write.
std::string read_private_file(const std::filesystem::path& path, std::string_view what,
                              std::size_t most = SIZE_MAX);

enum class Secrecy {
  ordinary,    ///< Permissions follow the umask, or those of the file that is replaced.
  owner_only,  ///< Nobody else can ever have opened it.
};
enum class IfPresent { replace, refuse };

/// A file that is on disk in full, and takes its name on `commit`. Several of them let a command
/// write all its outputs or none. It never replaces a private key.
///
/// Until then it has no name, so a process that is killed leaves nothing behind. Where the file
/// system cannot do that, and for an instant when it replaces a file, it is `.tercet-PID-N`.
class PendingFile {
 public:
  PendingFile(std::filesystem::path path, std::string_view contents,
              Secrecy secrecy = Secrecy::ordinary, IfPresent if_present = IfPresent::replace);
  PendingFile(PendingFile&& other) noexcept;
  PendingFile& operator=(PendingFile&&) = delete;
  ~PendingFile();

  void commit();

 private:
  std::filesystem::path path_;
  Descriptor unnamed_;
  std::filesystem::path temporary_;
  IfPresent if_present_;
};

/// Writes a file whole or not at all.
void write_file(const std::filesystem::path& path, std::string_view contents,
                Secrecy secrecy = Secrecy::ordinary, IfPresent if_present = IfPresent::replace);

/// Refuses a path that `write_file` would refuse, so that it is found before long work, not after.
void require_writable(const std::filesystem::path& path);

std::filesystem::path folder_of(const std::filesystem::path& path);
/// Makes a new name survive a crash.
void sync_folder_of(const std::filesystem::path& path);
[[noreturn]] void refuse_to_replace(const std::filesystem::path& path);

}  // namespace tercet
