#pragma once

#include <filesystem>
#include <string>
#include <vector>

// tercet/schema.h declares `read_table`.

namespace tercet::tables {

/// A name without the words that follow its colon.
std::filesystem::path table_file_of(const std::filesystem::path& name);

/// The texts of one column, without missing ones. If `column` is empty, the file has only one.
std::vector<std::string> read_identifiers(const std::filesystem::path& name,
                                          const std::string& column);

}  // namespace tercet::tables
