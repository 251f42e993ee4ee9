#pragma once

#include <filesystem>
#include <string>

namespace tercet::io {

/// By the end of its name: Parquet or .xlsx.
bool needs_pandas(const std::filesystem::path& path);

/// Such a file as CSV, with every text in quotes. It runs $TERCET_PYTHON, or else `python3`.
/// `sheet` may be empty if only one has cells.
std::string csv_from_pandas(const std::filesystem::path& path, const std::string& sheet);

}  // namespace tercet::io
