#pragma once

#include <algorithm>
#include <cstddef>

#include "base/threads.h"

namespace tercet::protocols {

/// It fixes the order of messages and draws, and so cannot follow a role's number of threads.
constexpr std::size_t tiles_in_a_group = 8;

/// A stage that neither draws, sends nor receives, so that its tiles may be on any core.
template <class Stage>
struct OnAllCores {
  /// False at a role that has only blanks to work on.
  bool has_data;
  Stage stage;
};
template <class Stage>
OnAllCores(bool, Stage) -> OnAllCores<Stage>;

template <class Stage>
void run_stage(std::size_t first, std::size_t count, const Stage& stage) {
  for (std::size_t i = first; i < first + count; ++i) stage(i);
}

template <class Stage>
void run_stage(std::size_t first, std::size_t count, const OnAllCores<Stage>& parallel) {
  if (!parallel.has_data) return run_stage(first, count, parallel.stage);
  parallel_for(static_cast<std::int64_t>(count),
               [&](std::int64_t i) { parallel.stage(first + i); });
}

/// Calls each of `stages` for the tiles from 0 to `count` - 1. A group of tiles goes through all
/// stages before the next one starts, so that it stays in the cache.
template <class... Stages>
void in_stages(std::size_t count, const Stages&... stages) {
  for (std::size_t first = 0; first < count; first += tiles_in_a_group)
    (run_stage(first, std::min(tiles_in_a_group, count - first), stages), ...);
}

}  // namespace tercet::protocols
