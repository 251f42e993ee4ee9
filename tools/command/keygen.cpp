#include <fmt/core.h>

#include "commands.h"
#include "crypto/identity.h"
#include "support/console.h"
#include "support/signals.h"

namespace tercet::command {

void keygen(const KeygenArguments& arguments) {
  const crypto::Identity identity =
      arguments.show ? crypto::Identity::load(arguments.file) : crypto::Identity::generate();
  if (!arguments.show) {
    const DeferredSignals signals;
    identity.save(arguments.file);
    print_message(fmt::format(
        "wrote the private key {}, which stays here. Its public key, for the session file:",
        arguments.file));
  }
  fmt::print("{}\n", identity.public_key().to_string());
}

}  // namespace tercet::command
