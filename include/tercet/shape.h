#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/export.h"

namespace tercet {

/// The sizes of an array's axes, outermost first.
using Shape = std::vector<std::int64_t>;

/// The size of one axis in a plan: a number, or a multiple of a named size that stays open until
/// the plan runs. The size "batch" counts rows, which may run in chunks.
class TERCET_API Dim {
 public:
  constexpr Dim(std::int64_t size) : factor_(size) {}

  /// `factor` times the batch size.
  static constexpr Dim batch(std::int64_t factor = 1) { return Dim("batch", factor); }
  /// `name` is a letter and up to 22 more letters, digits or underscores.
  static Dim named(std::string_view name, std::int64_t factor = 1);
  /// From "length" or "4*length".
  static Dim parse(std::string_view text);

  constexpr bool is_open() const { return name_[0] != 0; }
  constexpr bool batched() const { return name() == "batch"; }
  /// Empty for a number.
  constexpr std::string_view name() const { return name_.data(); }
  /// The size itself, or what the open size is multiplied by.
  constexpr std::int64_t factor() const { return factor_; }
  constexpr Dim with_factor(std::int64_t factor) const { return Dim(name(), factor); }

  friend constexpr bool operator==(const Dim&, const Dim&) = default;

 private:
  explicit constexpr Dim(std::string_view name, std::int64_t factor) : factor_(factor) {
    for (std::size_t i = 0; factor != 0 && i < name.size(); ++i) name_[i] = name[i];
  }

  std::int64_t factor_;
  std::array<char, 24> name_{};
};

/// A shape that may have open sizes.
using Dims = std::vector<Dim>;

/// Numbers for open sizes, by their names.
using Sizes = std::map<std::string, std::int64_t>;

}  // namespace tercet
