#include "party/training/headers.h"

#include <fmt/format.h>

#include <algorithm>

#include "committee/codec.h"

namespace tercet::training {
namespace {

constexpr std::size_t longest_header = 1 << 24;

/// Empty if they are alike, or if either owner has no names.
std::string difference(const io::Names& own, const io::Names& others, const std::string& other) {
  const auto [mine, theirs] =
      std::ranges::mismatch(own, others, {}, io::normal_name, io::normal_name);
  if (mine == own.end() || theirs == others.end()) return "";
  return fmt::format("column {} is {} here and {} at {}", mine - own.begin() + 1,
                     io::listed({*mine}), io::listed({*theirs}), other);
}

}  // namespace

Mismatch compare_headers(net::Mesh& mesh, const runtime::Roster& roster, const Step& step,
                         const Headers& own) {
  const std::string& self = roster.names()[mesh.self().index];
  Mismatch first;
  for (const Step::Input& input : step.inputs) {
    std::vector<std::string> others = input.owners;
    if (std::erase(others, self) == 0) continue;
    const io::Names names = own.contains(input.name) ? own.at(input.name) : io::Names();
    for (const std::string& other : others)
      mesh.send(roster.holder(other, ""), committee::buffer_of(committee::encode(names)));
    for (const std::string& other : others) {
      const std::string text = mesh.receive_text(roster.holder(other, ""), longest_header);
      const std::string detail = difference(names, committee::decode<io::Names>(text), other);
      if (first.table.empty() && !detail.empty()) first = {input.name, detail};
    }
  }
  return first;
}

}  // namespace tercet::training
