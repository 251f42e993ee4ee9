#include "committee/sealed.h"

#include <algorithm>

#include "base/require.h"
#include "crypto/sha256.h"

namespace tercet::committee {
namespace {

constexpr std::size_t checksum_size = 64;

std::string heading_of(std::string_view kind, int version) {
  return fmt::format("tercet {} {}\n", kind, version);
}

}  // namespace

std::string seal(std::string_view kind, int version, std::string_view body) {
  std::string contents = heading_of(kind, version);
  contents += body;
  contents += crypto::sha256_hex(contents);
  return contents;
}

Unsealed unseal(std::string_view contents, std::string_view kind, int newest,
                std::string_view mend) {
  const std::string_view covered =
      contents.substr(0, contents.size() - std::min(contents.size(), checksum_size));
  for (int version = 1; version <= newest; ++version) {
    const std::string heading = heading_of(kind, version);
    if (!contents.starts_with(heading)) continue;
    require(covered.starts_with(heading) && contents.ends_with(crypto::sha256_hex(covered)),
            "it is damaged; {}", mend);
    return {version, covered.substr(heading.size())};
  }
  require(!contents.starts_with(fmt::format("tercet {} ", kind)),
          "it has a newer format; install a newer Tercet");
  refuse("it is damaged; {}", mend);
}

}  // namespace tercet::committee
