#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tercet::measure {

using Rows = std::vector<std::vector<std::string>>;

/// Lines of aligned cells. The first `text_columns` are flush left, and the others flush right.
std::string table_of(const Rows& rows, std::size_t text_columns);

/// "4.2 ms", "244 ms", "1.16 s", "12.5 min".
std::string in_time(double seconds);

}  // namespace tercet::measure
