#include "tables/keys.h"

#include <algorithm>
#include <bit>

#include "plan/encodings.h"

namespace tercet::tables {
namespace {

/// Up to here a text has no more bits than its hash.
constexpr int longest_unhashed = 10;
/// It leaves the guard room in the narrowest range.
constexpr int most_packed_bits = 48;

Keys keys_of_missing(const Column& column, bool has_missing_first) {
  if (!column.present) return {};
  return {{has_missing_first ? *column.present : logical_not(*column.present), 1}};
}

}  // namespace

void append(Keys& keys, const Keys& more) { keys.insert(keys.end(), more.begin(), more.end()); }

Keys order_keys(const Column& column, bool is_descending, bool has_missing_first) {
  const Column clean = cleaned(column);
  const ColumnType& type = clean.type;
  Keys keys = keys_of_missing(clean, has_missing_first);
  const auto add = [&](const Tensor& values, std::int64_t low, std::int64_t high) {
    const std::int64_t start = is_descending ? high : low;
    const Tensor numbers = astype(values, DType::int64);
    const Tensor offset = clean.present ? *clean.present * start : whole(start);
    keys.push_back({is_descending ? offset - numbers
                    : start == 0  ? numbers
                                  : numbers - offset,
                    bits_for(high - low)});
  };
  if (type.kind == Kind::text) {
    for (int word = 0; word < count_words(type.length); ++word)
      add(clean.parts[word], 0, (std::int64_t{1} << (8 * bytes_of_word(type.length, word))) - 1);
  } else if (is_bounded(type)) {
    add(clean.values(), static_cast<std::int64_t>(type.low), static_cast<std::int64_t>(type.high));
  } else {
    keys.push_back({is_descending ? -clean.values() : clean.values()});
  }
  return keys;
}

Keys identity_keys(const Column& column) {
  if (column.type.length <= longest_unhashed) return order_keys(column);
  const Column clean = cleaned(column);  // a missing text's hash is zero, as no other's is
  return {{clean.parts.end()[-2], plan::hash_bits[0]}, {clean.parts.back(), plan::hash_bits[1]}};
}

Keys true_first(const Mask& mask) { return mask ? Keys{{logical_not(*mask), 1}} : Keys(); }

std::vector<Tensor> packed(const Keys& keys) {
  std::vector<Tensor> words;
  int room = 0;
  for (const auto& [values, bits] : keys) {
    if (bits > 0 && bits <= room) {
      words.back() = words.back() * (std::int64_t{1} << bits) + values;
      room -= bits;
    } else {
      words.push_back(values.dtype() == DType::boolean ? astype(values, DType::int64) : values);
      room = bits > 0 ? most_packed_bits - bits : 0;
    }
  }
  return words;
}

Tensor all_equal(const std::vector<Tensor>& x, const std::vector<Tensor>& y) {
  Mask all;
  for (std::size_t i = 0; i < x.size(); ++i) all = both(all, equal(x[i], y[i]));
  return all.value();
}

Tensor equals_next(const Keys& keys, const Tensor& ranks) {
  std::vector<Tensor> own, next;
  for (const Tensor& word : packed(keys)) {
    const Tensor sorted = reorder(word, ranks);
    own.push_back(slice(sorted, 0, 0, -1));
    next.push_back(slice(sorted, 0, 1));
  }
  return all_equal(own, next);
}

int bits_for(std::int64_t largest) {
  return std::max(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(largest))), 1);
}

}  // namespace tercet::tables
