#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "io/columns.h"
#include "io/csv.h"
#include "tercet/array.h"
#include "tercet/shape.h"

// Arrays in files, by the ends of their names: a table, a picture, an archive, or else NumPy's
// .npy. A picture's scale, an archive's array or how to read a table may follow a colon.
// docs/files.md has the rules.

namespace tercet::io {

/// In an expected shape, an axis that may have any size.
constexpr std::int64_t any_size = -1;
/// "[any, 3]".
std::string describe(const Shape& expected);

/// Reads an input that a plan declares as `dtype` and `dims`. NumPy's files keep their own type and
/// shape, for the caller to check. A table becomes int64 (uint64 if that is `dtype`) or, for a
/// floating `dtype`, float64, and is given the expected shape or refused.
/// Its remark starts with the file's name.
Loaded read_input(const std::filesystem::path& path, DType dtype, const Dims& dims,
                  const Columns& columns = {});

/// Reads an array of which nothing is declared. A table becomes float64, with a row for each line,
/// or a vector if it has one column.
Loaded read_data(const std::filesystem::path& path, const Columns& columns = {});

/// The shape that `read_input` gives, where `expected` may hold `any_size`. Of NumPy's files it
/// reads only the header.
Shape read_shape(const std::filesystem::path& path, const Shape& expected,
                 const Columns& columns = {});

/// An input's name without what follows the colon.
std::filesystem::path file_of(const std::filesystem::path& name);
bool names_table(const std::filesystem::path& name);

/// Refuses a name whose extension is not .npy, .csv or .tsv, a table for more than two axes of a
/// size other than 1, and a path that cannot be written.
void require_output_file(const std::filesystem::path& path, const Dims& dims);

/// The contents of a file of that name that holds `array`.
std::string file_contents(const std::filesystem::path& path, const Array& array);
/// The same for an array of texts.
std::string file_of_texts(const std::filesystem::path& path, const Array& bytes);

}  // namespace tercet::io
