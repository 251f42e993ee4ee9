#include "fuzz/input_files.h"

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>
#include <fstream>
#include <stdexcept>

#include "base/require.h"
#include "io/array_files.h"
#include "io/npz.h"
#include "io/pixels.h"
#include "support/scratch_folder.h"
#include "worker/config.h"

namespace tercet::fuzz {
namespace {

/// A mutation would otherwise never get past the checksum of a PNG's chunk.
std::string with_png_checksums(std::string file) {
  constexpr std::size_t signature_size = 8, field_size = 4;  // of a length, a type or a checksum
  if (!file.starts_with("\x89PNG")) return file;
  auto* bytes = reinterpret_cast<unsigned char*>(file.data());
  for (std::size_t start = signature_size; start + field_size <= file.size();) {
    const std::size_t end = start + 2 * field_size + boost::endian::load_big_u32(bytes + start);
    if (end + field_size > file.size()) break;
    boost::crc_32_type checksum;
    checksum.process_block(bytes + start + field_size, bytes + end);
    boost::endian::store_big_u32(bytes + end, checksum.checksum());
    start = end + field_size;
  }
  return file;
}

struct WorkerFolder : testing::ScratchFolder {
  WorkerFolder() {
    const auto formats = std::filesystem::path(TERCET_TEST_DATA) / "formats";
    copy_file(formats / "options-v1/session.toml", path() / "session.toml");
    copy_file(formats / "workers-v1/ages.csv", path() / "ages.csv");
    copy_file(formats / "workers-v1/alice.pem", path() / "alice.key");
    permissions(path() / "alice.key", std::filesystem::perms::owner_read);
  }
};

}  // namespace

void parse_npz(std::string_view file) {
  const std::string_view name = file.find("b.npy") == std::string_view::npos ? "" : "b";
  const Shape shape = io::parse_npz_shape(file, name);
  if (io::parse_npz(file, name).shape() != shape)
    throw std::logic_error("an archive's array has another shape than its header");
}

void parse_picture(std::string_view file) {
  const io::Pixels pixels = io::decode_picture(
      with_png_checksums(std::string(file)), [](std::int64_t height, std::int64_t width) {
        require(height * width <= 1 << 16, "it is larger than the model's input");
      });
  io::as_input(pixels, {1, 3, io::any_size, pixels.samples.shape()[1]}, DType::float32, "imagenet");
}

void parse_worker_file(std::string_view text) {
  require(text.find_first_of("/\\") == std::string_view::npos,
          "it could name a file outside its folder");
  static const WorkerFolder folder;
  const std::filesystem::path path = folder / "alice.toml";
  remove(path);  // overwriting it would wait for the disk
  std::ofstream(path) << text;
  worker::Config::load(path);
}

}  // namespace tercet::fuzz
