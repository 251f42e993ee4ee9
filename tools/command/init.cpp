#include <algorithm>

#include "base/files.h"
#include "base/require.h"
#include "base/text.h"
#include "commands.h"
#include "committee/session_draft.h"
#include "runtime/roster.h"
#include "support/console.h"
#include "support/named_values.h"

namespace tercet::command {
namespace {

runtime::Roster roster_of(const InitArguments& arguments) {
  Settings settings =
      arguments.has_range ? arguments.settings : committee::without_reruns(arguments.settings);
  std::vector<std::string> names = arguments.holders;
  if (names.empty()) {
    const auto usual = runtime::Roster::with_default_names(settings);
    names.assign(usual.names().begin(), usual.names().begin() + usual.settings().holders);
  }
  settings.holders = static_cast<int>(names.size());
  if (runtime::has_provider(settings.protocol)) {
    names.push_back(arguments.provider.empty() ? "provider" : arguments.provider);
  } else {
    require(arguments.provider.empty(), "{} has no provider; leave out --provider",
            settings.protocol);
  }
  for (const std::string& name : names) {
    committee::require_role_name(name);
    require(std::ranges::count(names, name) == 1, "two roles are called {}; give each its own name",
            name);
  }
  return {settings, names};
}

/// The value that `given` has for `role`, as `parse` reads it.
template <class Parse>
auto value_for(const std::string& role, const NamedValues& given, std::string_view what,
               const Parse& parse) -> std::optional<decltype(parse(""))> {
  if (!given.contains(role)) return std::nullopt;
  try {
    return parse(given.at(role));
  } catch (const Error& error) {
    refuse("the {} of {}: {}", what, role, error.what());
  }
}

std::vector<committee::RoleDraft> drafts_of(const InitArguments& arguments,
                                            const std::vector<std::string>& names) {
  // The keys are checked first, since the refusal of an unknown name would quote its argument.
  for (const std::string& key : arguments.keys) {
    require(key.find("PRIVATE KEY") == std::string::npos,
            "--key takes the public key, which `tercet keygen --show FILE` prints; the private "
            "key stays with its owner");
    require(!key.starts_with("ed25519:"), "--key: say which role it is for, as in --key {}={}",
            names[0], key);
  }
  const NamedValues keys = NamedOption{"--key", "role", names}.by_name(arguments.keys);
  const NamedValues addresses =
      NamedOption{"--address", "role", names}.by_name(arguments.addresses);
  const NamedValues listen = NamedOption{"--listen", "role", names}.by_name(arguments.listen);
  if (const std::string& name = arguments.dial_only; !name.empty()) {
    require(std::ranges::count(names, name) == 1,
            "--dial-only: no role is called \"{}\"; there are {}", name, in_words(names));
    require(!addresses.contains(name) && !listen.contains(name),
            "{} only dials out, so it takes neither --address nor --listen", name);
  }

  std::vector<committee::RoleDraft> drafts;
  drafts.reserve(names.size());
  for (const std::string& name : names) {
    drafts.push_back({.key = value_for(name, keys, "key", crypto::PublicKey::parse),
                      .address = value_for(name, addresses, "address", net::Address::parse),
                      .listen = value_for(name, listen, "listen address", net::Address::parse),
                      .dial_only = name == arguments.dial_only});
    for (std::size_t i = 0; i + 1 < drafts.size(); ++i) {
      require(!drafts[i].key || drafts[i].key != drafts.back().key,
              "{} and {} have the same key; each role makes its own with `tercet keygen`", names[i],
              name);
    }
  }
  return drafts;
}

}  // namespace

void init(const InitArguments& arguments) {
  const runtime::Roster roster = roster_of(arguments);
  const std::vector<committee::RoleDraft> drafts = drafts_of(arguments, roster.names());
  committee::Timeouts timeouts;
  if (arguments.connect_seconds)
    timeouts.connect = committee::timeout_of(*arguments.connect_seconds);
  if (arguments.silence_seconds)
    timeouts.silence = committee::timeout_of(*arguments.silence_seconds);
  write_file(arguments.file, committee::session_text(roster, drafts, timeouts), Secrecy::ordinary,
             IfPresent::refuse);

  std::vector<std::string> unfinished;
  for (std::size_t i = 0; i < drafts.size(); ++i) {
    const bool complete = drafts[i].key && (drafts[i].address || drafts[i].dial_only);
    if (!complete) unfinished.push_back(roster.names()[i]);
  }
  print_message(fmt::format(
      "wrote {}; {}give every role a copy", arguments.file,
      unfinished.empty()
          ? ""
          : fmt::format("replace the placeholders of {}, then ", in_words(unfinished))));
  if (!roster.protocol().is_private())
    print_message("this protocol protects nothing, so each role must give --allow-plain");
}

}  // namespace tercet::command
