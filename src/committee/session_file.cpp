#include "committee/session_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/files.h"
#include "base/require.h"
#include "base/text.h"
#include "committee/section.h"
#include "committee/session_draft.h"

namespace tercet::committee {
namespace {

constexpr std::size_t longest_role_name = 32;

Settings read_settings(const std::optional<Section>& section) {
  // Only the range "automatic" consents to reruns, so a file that has none names a ring.
  constexpr int ring_without_range = 64;
  Settings settings{.ring_bits = ring_without_range};
  if (!section) return settings;
  section->allow_only(
      {"protocol", "range", "ring_bits", "modulus", "frac_bits", "rounding", "guard", "max_abs"});
  if (section->has("protocol")) {
    settings.protocol = printable(section->word("protocol"), longest_quote);
    section->at("protocol", [&] { return runtime::has_provider(settings.protocol); });
  }
  if (section->has("range")) {
    const std::string name = section->word("range");
    settings.range = section->at("range", [&] { return runtime::range_named(name); });
    settings.ring_bits = 0;
  }
  if (section->has("ring_bits")) {
    settings.ring_bits = section->integer("ring_bits");
    if (settings.ring_bits == 0) section->refuse_at("ring_bits", "there is no ring of 0 bits");
  }
  if (section->has("modulus")) {
    if (section->has("ring_bits"))
      section->refuse_at("modulus", "give ring_bits or modulus, not both");
    settings.modulus = section->token("modulus");
    section->at("modulus", [&] { return ring::Ring::modulo(settings.modulus); });
  }
  if (section->has("frac_bits")) {
    settings.frac_bits = section->integer("frac_bits");
    if (settings.frac_bits < 0)
      section->refuse_at("frac_bits", "fractional bits cannot be negative");
  }
  if (section->has("rounding")) {
    const std::string name = section->word("rounding");
    settings.rounding = section->at("rounding", [&] { return rounding_named(name); });
  }
  if (section->has("guard")) settings.guard = section->flag("guard");
  if (section->has("max_abs")) settings.max_abs = section->number("max_abs");
  return settings;
}

Timeouts read_timeouts(const std::optional<Section>& section) {
  Timeouts timeouts;
  if (!section) return timeouts;
  section->allow_only({"connect_seconds", "silence_seconds"});
  const auto read = [&](std::string_view key, std::chrono::milliseconds& timeout) {
    if (!section->has(key)) return;
    const double seconds = section->number(key);
    timeout = section->at(key, [&] { return timeout_of(seconds); });
  };
  read("connect_seconds", timeouts.connect);
  read("silence_seconds", timeouts.silence);
  return timeouts;
}

std::optional<net::Address> read_address(const Section& role, std::string_view key) {
  if (!role.has(key)) return std::nullopt;
  const std::string text = role.token(key);
  return role.at(key, [&] {
    require(text != address_placeholder,
            "`{}` is still the placeholder; write this role's host and port, or delete the line if "
            "the role only dials out",
            key);
    return net::Address::parse(text);
  });
}

net::Member read_member(const Section& role, const std::vector<net::Member>& earlier) {
  const std::string name = role.token("name");
  role.at("name", [&] {
    require_role_name(name);
    require(std::ranges::count(earlier, name, &net::Member::name) == 0,
            "two roles are called {}; give each its own name", name);
  });
  const std::string key_text = role.token("key");
  const crypto::PublicKey key = role.at("key", [&] {
    require(key_text != key_placeholder,
            "the key of {0} is still the placeholder; put in the line that `tercet keygen` printed "
            "for {0}",
            name);
    return crypto::PublicKey::parse(key_text);
  });
  if (const auto twin = std::ranges::find(earlier, key, &net::Member::key); twin != earlier.end()) {
    role.refuse_at("key", fmt::format("{} and {} have the same key; each role makes its own with "
                                      "`tercet keygen`",
                                      twin->name, name));
  }
  return {name, key, read_address(role, "address")};
}

/// Checks that the holders come first and that the protocol has its provider, or needs none.
int count_holders(const std::vector<Section>& roles, const std::string& protocol) {
  const bool needs_provider = runtime::has_provider(protocol);
  bool has_provider = false;
  for (const Section& role : roles) {
    const std::string kind = role.word("kind");
    role.at("kind", [&] {
      require(kind == name_of(RoleKind::holder) || kind == name_of(RoleKind::provider),
              R"(`kind` must be "holder" or "provider")");
      require(!has_provider, "a role follows the provider; list the holders, then one provider");
      has_provider = kind == name_of(RoleKind::provider);
      require(needs_provider || !has_provider, "{} has no provider; delete this role", protocol);
    });
  }
  if (needs_provider && !has_provider) {
    roles.back().refuse_at(
        "kind",
        fmt::format(R"({} needs a provider; add a last role with kind = "provider")", protocol));
  }
  const int holders = static_cast<int>(roles.size()) - (has_provider ? 1 : 0);
  if (holders == 0) roles.back().refuse_at("kind", "there is no holder; add at least two");
  return holders;
}

}  // namespace

std::string_view name_of(RoleKind kind) { return kind == RoleKind::holder ? "holder" : "provider"; }

RoleKind kind_of(const runtime::Roster& roster, RoleId role) {
  return roster.is_holder(role) ? RoleKind::holder : RoleKind::provider;
}

std::string_view name_of(Rounding rounding) {
  return rounding == Rounding::exact ? "exact" : "stochastic";
}

Rounding rounding_named(std::string_view name) {
  for (const Rounding rounding : {Rounding::stochastic, Rounding::exact}) {
    if (name == name_of(rounding)) return rounding;
  }
  refuse(R"(the rounding must be "stochastic" or "exact", not "{}")",
         printable(name, longest_quote));
}

void require_role_name(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_safe = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '-' || c == '_';
  };
  require(!name.empty() && name.size() <= longest_role_name && is_letter(name.front()) &&
              std::ranges::all_of(name, is_safe),
          "\"{}\" cannot name a role; use up to {} letters, digits, hyphens and underscores, and "
          "start with a letter",
          printable(name, longest_quote), longest_role_name);
}

std::chrono::milliseconds timeout_of(double seconds) {
  constexpr double shortest = 0.1;
  constexpr double longest = 7 * 24 * 60 * 60;
  require(seconds >= shortest && seconds <= longest, "a timeout must be from {} to {} seconds",
          shortest, longest);
  return std::chrono::milliseconds(std::llround(seconds * 1000));
}

SessionFile SessionFile::load(const std::filesystem::path& path) {
  return parse(read_file(path, "session file", longest_toml), path.string());
}

SessionFile SessionFile::parse(std::string_view text, const std::string& source) {
  const toml::table table = parse_toml(text, source, "a session file");
  const Section file(table, "a session file", source);
  check_version(file, session_format,
                "this is not a session file, since it has no `version`; `tercet init` writes one");
  file.allow_only({"version", "settings", "timeouts", "role"});
  Settings settings = read_settings(file.section("settings"));
  const Timeouts timeouts = read_timeouts(file.section("timeouts"));

  const std::vector<Section> roles = file.sections("role");
  std::vector<std::string> names;
  std::vector<net::Member> members;
  std::vector<std::optional<net::Address>> listen;
  for (const Section& role : roles) {
    role.allow_only({"name", "kind", "key", "address", "listen"});
    members.push_back(read_member(role, members));
    names.push_back(members.back().name);
    listen.push_back(read_address(role, "listen"));
    if (listen.back() && !members.back().address) {
      role.refuse_at("listen",
                     "this role has no `address`, so nobody would dial it; add the "
                     "address that the others reach it at, or delete `listen`");
    }
    role.at("name", [&] { net::require_connectable(members); });
  }
  settings.holders = count_holders(roles, settings.protocol);
  return {file.at("settings", [&] { return runtime::Roster(settings, names); }), std::move(members),
          std::move(listen), timeouts};
}

RoleId SessionFile::role(const std::string& name) const {
  const auto found = std::ranges::find(members, name, &net::Member::name);
  require(found != members.end(), "the session file has no role \"{}\"; its roles are {}",
          printable(name, longest_quote), fmt::join(roster.names(), ", "));
  return {static_cast<int>(found - members.begin())};
}

}  // namespace tercet::committee
