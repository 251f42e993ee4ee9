#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/info.h"

namespace tercet::protocols {

std::span<const ProtocolInfo> all_protocols();

/// Of those that are `chosen`, for messages and help texts.
std::vector<std::string> protocol_names(
    const std::function<bool(const ProtocolInfo&)>& chosen = {});

/// One line with its name, its holders and its rings.
std::string describe(const ProtocolInfo& info);

/// Refuses an unknown name.
const ProtocolInfo& protocol_named(std::string_view name);

/// Refuses what does not go together, and lists what does.
void require_combination(const ProtocolInfo& info, const Ring& ring, int holders);
[[noreturn]] void refuse_combination(std::string_view what);

}  // namespace tercet::protocols
