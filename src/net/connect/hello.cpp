#include "net/connect/hello.h"

#include <algorithm>
#include <string_view>

#include "base/require.h"
#include "base/text.h"
#include "net/frame.h"

namespace tercet::net {
namespace {

constexpr std::string_view hello_magic{"tercet\0\0", 8};
constexpr std::size_t longest_hello = std::size_t{1} << 20;
constexpr std::size_t longest_list = 600;  // in an error

void append_number(std::vector<std::byte>& bytes, std::uint64_t number, std::size_t size) {
  bytes.resize(bytes.size() + size);
  put_number(std::span(bytes).last(size), number);
}

void append_text(std::vector<std::byte>& bytes, std::string_view text) {
  append_number(bytes, text.size(), 2);
  for (const char letter : text) bytes.push_back(static_cast<std::byte>(letter));
}

/// Past the end it gives zeros and empty texts.
struct Reader {
  std::span<const std::byte> take(std::size_t size) {
    overran = overran || size > rest.size();
    const std::span<const std::byte> taken = rest.first(overran ? 0 : size);
    rest = rest.subspan(taken.size());
    return taken;
  }

  std::uint64_t number(std::size_t size) { return get_number(take(size)); }

  std::string text() {
    const std::span<const std::byte> bytes = take(number(2));
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  std::span<const std::byte> rest;
  bool overran = false;
};

std::vector<std::string> names_in(const Hello& hello) {
  std::vector<std::string> names;
  names.reserve(hello.roles.size());
  for (const Hello::Role& role : hello.roles) names.push_back(role.name);
  return names;
}

std::string listed(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return printable(list, longest_list);
}

}  // namespace

std::vector<std::byte> encode(const Hello& hello) {
  std::vector<std::byte> bytes(preamble_size);
  append_number(bytes, hello.nonce, 8);
  append_number(bytes, std::min<std::uint64_t>(hello.silence_timeout.count(), UINT32_MAX), 4);
  append_number(bytes, hello.roles.size(), 2);
  for (const Hello::Role& role : hello.roles) {
    append_text(bytes, role.name);
    append_text(bytes, role.key);
    append_number(bytes, role.has_address ? 1 : 0, 1);
  }
  std::ranges::copy(std::as_bytes(std::span(hello_magic)), bytes.begin());
  put_number(std::span(bytes).subspan(8, 4), wire_version);
  put_number(std::span(bytes).subspan(12, 4), bytes.size() - preamble_size);
  return bytes;
}

std::size_t hello_size(std::span<const std::byte, preamble_size> preamble, const std::string& self,
                       const std::string& peer) {
  require(
      std::ranges::equal(preamble.first(hello_magic.size()), std::as_bytes(std::span(hello_magic))),
      "the program that holds {}'s key is not Tercet; check what runs there", peer);
  const std::uint64_t version = get_number(preamble.subspan(8, 4));
  require(version == wire_version,
          "{} speaks wire version {} and {} version {}; install the same release of Tercet on both",
          peer, version, self, wire_version);
  const std::uint64_t size = get_number(preamble.subspan(12, 4));
  require(size <= longest_hello, "{} sent a hello that is too long; check what runs there", peer);
  return preamble_size + size;
}

std::optional<Hello> decode_hello(std::span<const std::byte> bytes) {
  Reader reader{bytes};
  reader.take(preamble_size);
  Hello hello;
  hello.nonce = reader.number(8);
  hello.silence_timeout = std::chrono::milliseconds(reader.number(4));
  for (std::uint64_t left = reader.number(2); left > 0 && !reader.overran; --left) {
    hello.roles.push_back({reader.text(), reader.text(), reader.number(1) != 0});
  }
  if (reader.overran || !reader.rest.empty() || hello.nonce == 0) return std::nullopt;
  return hello;
}

void require_same_roles(const Hello& ours, const Hello& theirs, const std::string& self,
                        const std::string& peer) {
  const auto differ = [&](const std::string& how) {
    refuse("the session files of {} and {} {}; give every role the same file", self, peer, how);
  };
  const std::vector<std::string> our_names = names_in(ours);
  const std::vector<std::string> their_names = names_in(theirs);
  if (our_names != their_names) {
    const bool only_order = our_names.size() == their_names.size() &&
                            std::ranges::is_permutation(our_names, their_names);
    differ(fmt::format("list {} ({} has {}; {} has {})",
                       only_order ? "the roles in a different order" : "different roles", self,
                       listed(our_names), peer, listed(their_names)));
  }
  for (std::size_t i = 0; i < ours.roles.size(); ++i) {
    const Hello::Role& role = ours.roles[i];
    if (role.key != theirs.roles[i].key) differ("pin different keys for " + role.name);
    if (role.has_address != theirs.roles[i].has_address) {
      differ(fmt::format("differ: only that of {} gives {} an address",
                         role.has_address ? self : peer, role.name));
    }
  }
}

}  // namespace tercet::net
