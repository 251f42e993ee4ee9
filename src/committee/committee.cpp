#include "committee/committee.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/require.h"
#include "base/text.h"
#include "crypto/key.h"
#include "crypto/sha256.h"

namespace tercet::committee {
namespace {

constexpr std::size_t longest_name = 64;

std::string digest_of(const std::map<std::string, std::string>& terms) {
  std::string text;
  for (const auto& [subject, value] : terms) text += fmt::format("{}={}\n", subject, value);
  return crypto::sha256_hex(text);
}

}  // namespace

Committee::Committee(runtime::Roster roster, std::vector<std::string> keys)
    : roster_(std::move(roster)),
      keys_(std::move(keys)),
      digest_(digest_of(terms())),
      share_digest_(digest_of(terms_of_shares())) {}

Committee Committee::of(const SessionFile& file, const std::string& source) {
  require(file.roster.protocol().is_private(),
          "{} has the protocol {}, which would show one worker the others' data; choose another",
          source, file.roster.settings().protocol);
  require(file.roster.settings().modulus.empty(),
          "{} has a modulus, under which a client could make a value overflow and so leak it; use "
          "ring_bits",
          source);
  require(!file.roster.widens(),
          "{} has the range \"automatic\", but workers never run anything again, since that would "
          "tell them that a value was out of range; choose \"wide\"",
          source);
  std::vector<std::string> keys;
  for (const net::Member& member : file.members) {
    require(member.address.has_value(),
            "{} gives {} no address, but clients dial every worker; add one", source, member.name);
    keys.push_back(member.key.to_string());
  }
  return {file.roster, std::move(keys)};
}

std::vector<std::string> Committee::holders() const {
  return {roster_.names().begin(), roster_.names().begin() + roster_.settings().holders};
}

std::map<std::string, std::string> Committee::terms() const {
  const Settings& settings = roster_.settings();
  std::map<std::string, std::string> all = terms_of_shares();
  all["rounding"] = name_of(settings.rounding);
  if (!settings.guard) all["guard"] = "off";
  if (settings.range != ValueRange::automatic) all["range"] = runtime::name_of(settings.range);
  if (settings.max_abs > 0) all["max_abs"] = fmt::to_string(settings.max_abs);
  return all;
}

std::map<std::string, std::string> Committee::terms_of_shares() const {
  const Settings& settings = roster_.settings();
  std::map<std::string, std::string> some = {
      {"protocol", settings.protocol},
      {"ring", settings.modulus.empty() ? fmt::format("{} bits", settings.ring_bits)
                                        : "modulo " + settings.modulus},
      {"fractional bits", std::to_string(settings.frac_bits)}};
  for (RoleId id; id.index < size(); ++id.index) {
    some[fmt::format("role {}", id.index + 1)] =
        fmt::format("the {} {} {}", name_of(kind_of(roster_, id)), role(id).name, role(id).key);
  }
  return some;
}

void require_plain_name(std::string_view name, std::string_view what) {
  const auto is_alphanumeric = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  const auto is_safe = [&](char c) {
    return is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
  };
  require(!name.empty() && name.size() <= longest_name && is_alphanumeric(name.front()) &&
              std::ranges::all_of(name, is_safe),
          "\"{}\" cannot be {}; use up to {} letters, digits, hyphens, underscores and dots, and "
          "start with a letter or a digit",
          printable(name, 2 * longest_name), what, longest_name);
}

std::string random_name() {
  std::array<unsigned char, 16> bytes{};
  crypto::os_random(std::as_writable_bytes(std::span(bytes)));
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace tercet::committee
