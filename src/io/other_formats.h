#pragma once

#include <string_view>

namespace tercet::io {

/// Names a spreadsheet, a Parquet file or the like by the `start` of its contents, and refuses it.
void refuse_other_formats(std::string_view start);

}  // namespace tercet::io
