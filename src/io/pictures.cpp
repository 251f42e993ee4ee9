#include "io/pictures.h"

#include <libexif/exif-data.h>
#include <spng.h>
#include <turbojpeg.h>

#include <algorithm>
#include <memory>

#include "base/require.h"

namespace tercet::io {
namespace {

constexpr std::int64_t most_pixels = std::int64_t{1} << 26;
/// No picture of more than a million pixels packs this many into a byte.
constexpr std::int64_t most_pixels_of_a_byte = 10'000;

struct Picture {
  std::int64_t height, width;
  std::vector<float> values = {};
  /// Exif's number, from 1 to 8.
  int orientation = 1;
};

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Picture sized(std::int64_t height, std::int64_t width, std::string_view file,
              const SizeCheck& check_size) {
  require(height * width <= most_pixels,
          "it has {} by {} pixels, and may have {} in all; scale it down", width, height,
          most_pixels);
  require(
      height * width <= std::max<std::int64_t>(most_pixels_of_a_byte * std::ssize(file), 1 << 20),
      "it is cut short");
  check_size(height, width);
  return {height, width};
}

/// Of a JPEG file, or of Exif data with its heading.
int orientation_in(std::string_view data) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(bytes_of(data), std::min<std::size_t>(data.size(), 1 << 24)),
      exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int number = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return number >= 1 && number <= 8 ? number : 1;
}

Picture decode_png(std::string_view file, const SizeCheck& check_size) {
  const auto check = [](int error) {
    require(error == 0, "it is damaged: {}", spng_strerror(error));
  };
  const std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> context(spng_ctx_new(0), spng_ctx_free);
  if (!context) throw std::bad_alloc();
  spng_ihdr header{};
  check(spng_set_chunk_limits(context.get(), 1 << 24, 1 << 26));
  check(spng_set_png_buffer(context.get(), file.data(), file.size()));
  check(spng_get_ihdr(context.get(), &header));
  Picture picture = sized(header.height, header.width, file, check_size);
  std::vector<std::uint16_t> samples(4 * picture.height * picture.width);
  check(spng_decode_image(context.get(), samples.data(), 2 * samples.size(), SPNG_FMT_RGBA16,
                          SPNG_DECODE_TRNS));

  picture.values.reserve(samples.size() / 4 * 3);
  for (std::size_t at = 0; at < samples.size(); at += 4) {
    require(samples[at + 3] == UINT16_MAX, "it has transparent pixels; put it on a background");
    for (std::size_t colour = 0; colour < 3; ++colour)
      picture.values.push_back(static_cast<float>(samples[at + colour]) / 257);
  }
  if (spng_exif exif{}; spng_get_exif(context.get(), &exif) == 0)
    picture.orientation = orientation_in(std::string("Exif\0\0", 6).append(exif.data, exif.length));
  return picture;
}

Picture decode_jpeg(std::string_view file, const SizeCheck& check_size) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  if (!decoder) throw std::bad_alloc();
  const auto check = [&](int result) {
    require(result == 0, "it is damaged: {}", tjGetErrorStr2(decoder.get()));
  };
  int width = 0, height = 0, subsampling = 0, colours = 0;
  check(tjDecompressHeader3(decoder.get(), bytes_of(file), file.size(), &width, &height,
                            &subsampling, &colours));
  require(width > 0 && height > 0, "it holds no picture");
  require(colours != TJCS_CMYK && colours != TJCS_YCCK, "it is in CMYK; save it in RGB");
  Picture picture = sized(height, width, file, check_size);
  std::vector<unsigned char> samples(3 * picture.height * picture.width);
  check(tjDecompress2(decoder.get(), bytes_of(file), file.size(), samples.data(), width, 0, height,
                      TJPF_RGB, TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS));
  picture.values.assign(samples.begin(), samples.end());
  picture.orientation = orientation_in(file);
  return picture;
}

Array upright(const Picture& stored) {
  const int number = stored.orientation;
  if (number == 1) return {{stored.height, stored.width, 3}, stored.values};
  const bool is_turned = number >= 5;
  const bool rows_run_back = number == 3 || number == 4 || number == 6 || number == 7;
  const bool columns_run_back = number == 2 || number == 3 || number == 7 || number == 8;
  const Shape shape{is_turned ? stored.width : stored.height,
                    is_turned ? stored.height : stored.width, 3};
  std::vector<float> values;
  values.reserve(stored.values.size());
  for (std::int64_t y = 0; y < shape[0]; ++y) {
    for (std::int64_t x = 0; x < shape[1]; ++x) {
      std::int64_t row = is_turned ? x : y, column = is_turned ? y : x;
      if (rows_run_back) row = stored.height - 1 - row;
      if (columns_run_back) column = stored.width - 1 - column;
      const auto pixel = stored.values.begin() + 3 * (row * stored.width + column);
      values.insert(values.end(), pixel, pixel + 3);
    }
  }
  return {shape, values};
}

}  // namespace

Array decode_picture(std::string_view file, const SizeCheck& check_size) {
  if (file.starts_with("\x89PNG")) return upright(decode_png(file, check_size));
  require(file.starts_with("\xff\xd8"), "it is neither PNG nor JPEG; save it as one of those");
  return upright(decode_jpeg(file, check_size));
}

}  // namespace tercet::io
