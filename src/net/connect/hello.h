#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tercet::net {

/// The first thing that each end of a link sends.
struct Hello {
  struct Role {
    std::string name;
    std::string key;
    bool has_address = false;
  };

  /// Drawn at random by each process, and never 0. It tells two processes in one role apart.
  std::uint64_t nonce = 0;
  std::chrono::milliseconds silence_timeout{};
  std::vector<Role> roles;
};

/// A hello starts with "tercet", two zero bytes, the wire version and the size of the rest. Every
/// version keeps this much.
constexpr std::size_t preamble_size = 16;

std::vector<std::byte> encode(const Hello& hello);

/// The size of the whole hello that starts with `preamble`. Refuses another wire version.
std::size_t hello_size(std::span<const std::byte, preamble_size> preamble, const std::string& self,
                       const std::string& peer);
/// Nothing if it is malformed.
std::optional<Hello> decode_hello(std::span<const std::byte> bytes);

/// Refuses role lists that differ, and says how.
void require_same_roles(const Hello& ours, const Hello& theirs, const std::string& self,
                        const std::string& peer);

}  // namespace tercet::net
