#include "protocols/registry.h"

#include <array>
#include <string>

#include "base/require.h"
#include "protocols/beaver/beaver.h"
#include "protocols/plain/plain.h"

namespace tercet::protocols {
namespace {

constexpr std::array table{
    Module{.name = "beaver",
           .fewest_holders = 2,
           .most_holders = 32,
           .has_provider = true,
           .is_private = true,
           .start = start_beaver},
    Module{.name = "plain",
           .fewest_holders = 2,
           .most_holders = 32,
           .has_provider = false,
           .is_private = false,
           .start = start_plain},
};

}  // namespace

std::span<const Module> modules() { return table; }

const Module& module_named(std::string_view name) {
  std::string known;
  for (const Module& module : table) {
    if (module.name == name) return module;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", module.name);
  }
  refuse("this version has no protocol \"{}\"; choose one of: {}", name, known);
}

}  // namespace tercet::protocols
