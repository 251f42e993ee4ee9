#include "io/npz.h"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <memory>

#include "base/require.h"
#include "io/npy.h"

namespace tercet::io {
namespace {

constexpr std::uint64_t largest_array = std::uint64_t{8} << 30;
/// Deflate packs no tighter, so a larger claim is false.
constexpr std::uint64_t best_compression = 1100;
constexpr std::string_view extension = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

void expect(bool condition) {
  require(condition, "it is no .npz archive, or is damaged or cut short");
}

Archive open_archive(std::string_view file) {
  zip_source_t* source = zip_source_buffer_create(file.data(), file.size(), 0, nullptr);
  expect(source != nullptr);
  Archive archive(zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) zip_source_free(source);
  expect(archive != nullptr);
  return archive;
}

std::size_t index_of(const Archive& archive, std::string_view name) {
  std::vector<std::string> names, quoted;
  for (std::int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    const char* found = zip_get_name(archive.get(), index, 0);
    expect(found != nullptr);
    std::string& own = names.emplace_back(found);
    if (own.ends_with(extension)) own.resize(own.size() - extension.size());
    if (quoted.size() < 20) quoted.push_back(fmt::format("{:?}", own.substr(0, 64)));
  }
  require(!names.empty(), "it holds no array");
  if (name.empty() && names.size() == 1) return 0;
  require(std::ranges::count(names, name) == 1, "it holds {}; choose one, as in FILE.npz:NAME",
          fmt::join(quoted, ", "));
  return std::ranges::find(names, name) - names.begin();
}

template <class Result>
Result read_entry(std::string_view file, std::string_view name, Result (*read)(const Stream&)) {
  const Archive archive = open_archive(file);
  const std::size_t index = index_of(archive, name);
  zip_stat_t status;
  expect(zip_stat_index(archive.get(), index, 0, &status) == 0);
  expect(status.size <= best_compression * file.size());
  require(status.size <= largest_array, "its array has more than {} GiB; save it as .npy",
          largest_array >> 30);
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(
      zip_fopen_index(archive.get(), index, 0), zip_fclose);
  expect(entry != nullptr);

  std::size_t left = status.size;
  return read({status.size, [&](std::span<std::byte> part) {
                 expect(zip_fread(entry.get(), part.data(), part.size()) == std::ssize(part));
                 left -= part.size();
                 std::byte beyond{};
                 expect(left > 0 ||
                        zip_fread(entry.get(), &beyond, 1) == 0);  // which tests the checksum
               }});
}

}  // namespace

Array parse_npz(std::string_view file, std::string_view name) {
  return read_entry<Array>(file, name, read_npy);
}

Shape parse_npz_shape(std::string_view file, std::string_view name) {
  return read_entry<Shape>(file, name, read_npy_shape);
}

}  // namespace tercet::io
