#include "protocols/common/tree_layout.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "base/shapes.h"

namespace tercet::protocols {
namespace {

constexpr int fan_in = TreeLayout::most_fan_in;

/// By the size of a group, the bits that are dealt for it and that two holders open. The lowest
/// group needs no equality.
constexpr std::array<int, fan_in + 1> bits_of_a_group{0, 0, 8, 18, 36};
constexpr std::array<int, fan_in + 1> bits_of_the_lowest{0, 0, 5, 13, 27};

/// The larger parts come first.
std::vector<int> even_parts(int total, int count) {
  std::vector<int> parts(count, total / count);
  std::fill_n(parts.begin(), total % count, total / count + 1);
  return parts;
}

struct Tree {
  std::int64_t bits = 0;
  std::vector<std::vector<int>> levels = {};
};

/// `capacity` is the most runs that its rounds can merge.
const Tree& cheapest_tree(int runs, int capacity, std::map<std::pair<int, int>, Tree>& known) {
  const auto [entry, is_new] = known.try_emplace({runs, capacity});
  Tree& best = entry->second;
  if (!is_new || runs == 1) return best;
  best.bits = std::numeric_limits<std::int64_t>::max();
  for (auto merged = static_cast<int>(divide_up(runs, fan_in));
       merged <= std::min(runs - 1, capacity / fan_in); ++merged) {
    const std::vector<int> groups = even_parts(runs, merged);
    const Tree& rest = cheapest_tree(merged, capacity / fan_in, known);
    std::int64_t bits = rest.bits + bits_of_the_lowest.at(groups[0]);
    for (int i = 1; i < merged; ++i) bits += bits_of_a_group.at(groups[i]);
    if (bits >= best.bits) continue;
    best = {bits, rest.levels};
    best.levels.insert(best.levels.begin(), groups);
  }
  return best;
}

}  // namespace

TreeLayout cheapest_layout(int bits, std::int64_t comparisons) {
  const auto fewest = static_cast<int>(divide_up(bits, TreeLayout::most_digit_bits));
  int capacity = 1;
  while (capacity < fewest) capacity *= fan_in;
  std::map<std::pair<int, int>, Tree> known;
  TreeLayout best;
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (int count = fewest; count <= std::min(bits, capacity); ++count) {
    const std::vector<int> digits = even_parts(bits, count);
    const Tree& tree = cheapest_tree(count, capacity, known);
    std::int64_t sent = comparisons * tree.bits;
    for (const int width : digits) sent += (1 << width) - 1;
    if (sent >= least) continue;
    least = sent;
    best = {digits, tree.levels};
  }
  return best;
}

}  // namespace tercet::protocols
