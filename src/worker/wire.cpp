#include "worker/wire.h"

#include "base/require.h"
#include "base/text.h"
#include "committee/codec.h"
#include "net/transport.h"

namespace tercet::worker {

Introduction read_introduction(std::string_view text) {
  std::int64_t version = 0;
  committee::Reader(text).get(version);
  require(version == wire_version,
          "it speaks version {} of the workers' wire, not {}; install the same release of Tercet",
          wire_version, version);
  return committee::decode<Introduction>(text);
}

std::string refusal_of(const Error& error) {
  return committee::encode(Welcome{static_cast<std::int64_t>(error.failure()), error.what()});
}

Welcome read_welcome(std::string_view text, const std::string& worker) {
  Welcome start;
  committee::Reader reader(text);
  reader.get(start.failure);
  reader.get(start.message);
  if (start.failure == 0) return committee::decode<Welcome>(text);
  const bool is_refusal = start.failure == static_cast<std::int64_t>(Failure::refused);
  fail(is_refusal ? Failure::refused : Failure::peer, "{} {}: {}", worker,
       is_refusal ? "refused" : "could not start the session",
       printable(start.message, net::longest_reason));
}

}  // namespace tercet::worker
