#pragma once

#include <string>
#include <vector>

#include "tercet/schema.h"

// tercet/schema.h declares `to_csv`.

namespace tercet::tables {

/// Each value as people write it, with no quotes. It is empty where there is none.
std::vector<std::string> spelled(const ClearColumn& column);

}  // namespace tercet::tables
