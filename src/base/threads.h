#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace tercet {

/// The cores that this process may run on, or `TERCET_THREADS` if that is fewer. Read once.
int core_count();

/// Calls `task` for 0 to `count` - 1 on all cores, until one throws, and rethrows that. The caller
/// works too, so calls may nest, and may come from several threads.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task);

/// The same for a quick pass over `count` items, of which `task` gets a first one and a number.
void parallel_ranges(std::int64_t count, std::size_t item_size,
                     const std::function<void(std::int64_t, std::int64_t)>& task);

}  // namespace tercet
