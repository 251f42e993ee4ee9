#pragma once

#include <string>
#include <string_view>

// The frame of the files in a worker's store: a line with the kind and version, the body, and the
// SHA-256 of both.

namespace tercet::committee {

/// `kind` is "shares" or the like.
std::string seal(std::string_view kind, int version, std::string_view body);

struct Unsealed {
  int version;
  std::string_view body;
};

/// Refuses damage, with `mend` as the advice, and a version after `newest`.
Unsealed unseal(std::string_view contents, std::string_view kind, int newest,
                std::string_view mend);

}  // namespace tercet::committee
