#include "support/recording.h"

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/files.h"
#include "base/require.h"

namespace tercet::command {
namespace {

struct Heading {
  std::int64_t sender = 0;
  std::uint64_t size = 0;
};

std::FILE* create(const std::string& path) {
  write_file(path, "", Secrecy::owner_only, IfPresent::refuse);
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (file == nullptr) refuse("cannot write {}: {}", path, std::strerror(errno));
  return file;
}

}  // namespace

Recorder::Recorder(const std::string& path) : path_(path), file_(create(path), std::fclose) {}

void Recorder::add(RoleId from, std::span<const std::byte> payload) {
  const Heading heading = {.sender = from.index, .size = payload.size()};
  if (std::fwrite(&heading, sizeof(heading), 1, file_.get()) != 1 ||
      std::fwrite(payload.data(), 1, payload.size(), file_.get()) != payload.size() ||
      std::fflush(file_.get()) != 0) {
    fail(Failure::other, "cannot write {}: {}", path_, std::strerror(errno));
  }
}

std::vector<std::string> read_recording(const std::string& path, RoleId sender) {
  const std::string contents = read_file(path, "recording");
  std::vector<std::string> payloads;
  Heading heading;
  for (std::string_view rest = contents; rest.size() >= sizeof(heading);) {
    std::memcpy(&heading, rest.data(), sizeof(heading));
    rest.remove_prefix(sizeof(heading));
    ensure(heading.size <= rest.size(), "a recording is cut short");
    if (heading.sender == sender.index) payloads.emplace_back(rest.substr(0, heading.size));
    rest.remove_prefix(heading.size);
  }
  return payloads;
}

}  // namespace tercet::command
