#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tercet::fuzz {

/// A parser. It may refuse its input with an `Error`, and must do nothing worse.
struct Target {
  std::function<void(std::string_view)> parse;
  /// Inputs that it accepts, to start from.
  std::function<std::vector<std::string>()> seeds;
};

const std::map<std::string, Target>& targets();

}  // namespace tercet::fuzz
