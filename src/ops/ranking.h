#pragma once

#include <map>
#include <optional>
#include <span>

#include "ops/value.h"

// Moving rows by a secret order. All of it is exact, and takes traffic in proportion to the rows.

namespace tercet::ops {

using protocols::Move;

struct Ranks {
  protocols::Ranking order;
  /// By their number: from that order, the one that brings so many first rows to the front. It is
  /// empty while a fiber works it out.
  std::map<std::int64_t, std::optional<protocols::Ranking>> sources_first = {};
};

/// A flat value in its own order if `bits` is 0, and else its low bits as an unsigned number.
protocols::SortKey key_of(const Context& context, const Value& x, int bits = 0);

/// `Protocol::rank`, for any number of rows.
std::shared_ptr<Ranks> rank(const Context& context, std::span<const protocols::SortKey> keys,
                            std::int64_t segment);
std::shared_ptr<Ranks> random_ranks(const Context& context, std::int64_t rows);

/// Each row's rank, as an integer that keeps `ranks` for later moves.
Value ranks_as_value(const Context& context, const std::shared_ptr<Ranks>& ranks,
                     std::int64_t rows);
/// Those that it keeps. Any other flat value is ranked first, so that none is ever opened.
std::shared_ptr<Ranks> ranks_of(const Context& context, const Value& order);

/// 0, 1, 2 and so on, which start again after each `segment`.
Value row_numbers(std::int64_t rows, std::int64_t segment);

/// Along the first axis.
Value reorder(const Context& context, const Value& x, const Ranks& ranks, Move move);

/// The rows of `sources` stand for the first of all `rows`. Each of those gets the last source that
/// ranks before it, or else zeros.
Value latest_before(const Context& context, const Value& sources, Ranks& ranks, std::int64_t rows);

/// About the bits that `rank` sends for each row and each bit of its keys.
double bits_of_ranking(std::int64_t rows);

}  // namespace tercet::ops
