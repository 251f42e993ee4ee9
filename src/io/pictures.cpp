#include "io/pictures.h"

#include <libexif/exif-data.h>
#include <spng.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <utility>

// These need <cstdio> first, and come in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/require.h"

namespace tercet::io {
namespace {

constexpr std::int64_t most_pixels = std::int64_t{1} << 26;
/// No picture of more than a million pixels packs this many into a byte.
constexpr std::int64_t most_pixels_of_a_byte = 10'000;

struct Picture {
  std::int64_t height, width;
  std::vector<float> values = {};
  float white = UINT8_MAX;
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

constexpr std::string_view exif_heading("Exif\0\0", 6);

/// Of Exif data with its heading.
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

  if (header.bit_depth == 16) picture.white = UINT16_MAX;
  const float widening = UINT16_MAX / picture.white;
  picture.values.reserve(samples.size() / 4 * 3);
  for (std::size_t at = 0; at < samples.size(); at += 4) {
    require(samples[at + 3] == UINT16_MAX, "it has transparent pixels; put it on a background");
    for (std::size_t colour = 0; colour < 3; ++colour)
      picture.values.push_back(static_cast<float>(samples[at + colour]) / widening);
  }
  if (spng_exif exif{}; spng_get_exif(context.get(), &exif) == 0)
    picture.orientation = orientation_in(std::string(exif_heading).append(exif.data, exif.length));
  return picture;
}

[[noreturn]] void refuse_jpeg(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  decoder->err->format_message(decoder, text.data());
  refuse("it is damaged: {}", text.data());
}

/// libjpeg only warns of lost pixels, and also warns of what loses none. Bytes that are left over
/// from a scan show that it was misread, unless they are zeros.
void judge_jpeg_warning(j_common_ptr common, int level) {
  const auto* decoder = reinterpret_cast<j_decompress_ptr>(common);
  const int code = common->err->msg_code;
  if (level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL) return;
  if (code == JWRN_EXTRANEOUS_DATA) {
    const auto* file = static_cast<const std::string_view*>(common->client_data);
    const std::string_view read = file->substr(0, file->size() - decoder->src->bytes_in_buffer);
    const std::size_t zeros = read.size() - 1 - read.find_last_not_of('\0');
    if (decoder->input_scan_number == 0 || std::cmp_less_equal(common->err->msg_parm.i[0], zeros))
      return;
  }
  refuse_jpeg(common);
}

void limit_jpeg_scans(j_common_ptr decoder) {
  constexpr int most_scans = 500;
  require(reinterpret_cast<j_decompress_ptr>(decoder)->input_scan_number <= most_scans,
          "it has more than {} scans; save it again", most_scans);
}

Picture decode_jpeg(std::string_view file, const SizeCheck& check_size) {
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = refuse_jpeg;
  errors.emit_message = judge_jpeg_warning;
  progress.progress_monitor = limit_jpeg_scans;
  const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner(
      &decoder, jpeg_destroy_decompress);
  jpeg_create_decompress(&decoder);
  decoder.client_data = &file;
  decoder.progress = &progress;
  jpeg_mem_src(&decoder, bytes_of(file), file.size());
  jpeg_save_markers(&decoder, JPEG_APP0 + 1, UINT16_MAX);
  require(jpeg_read_header(&decoder, FALSE) == JPEG_HEADER_OK, "it holds no picture");
  require(decoder.jpeg_color_space != JCS_CMYK && decoder.jpeg_color_space != JCS_YCCK,
          "it is in CMYK; save it in RGB");
  Picture picture = sized(decoder.image_height, decoder.image_width, file, check_size);
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker != nullptr;
       marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (!data.starts_with(exif_heading)) continue;
    picture.orientation = orientation_in(data);
    break;
  }

  decoder.out_color_space = JCS_RGB;
  jpeg_start_decompress(&decoder);
  std::vector<JSAMPLE> row(3 * picture.width);
  picture.values.reserve(row.size() * picture.height);
  while (decoder.output_scanline < decoder.output_height) {
    JSAMPROW start = row.data();
    jpeg_read_scanlines(&decoder, &start, 1);
    picture.values.insert(picture.values.end(), row.begin(), row.end());
  }
  jpeg_finish_decompress(&decoder);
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

Pixels decode_picture(std::string_view file, const SizeCheck& check_size) {
  const bool is_png = file.starts_with("\x89PNG");
  require(is_png || file.starts_with("\xff\xd8"),
          "it is neither PNG nor JPEG; save it as one of those");
  const Picture picture = is_png ? decode_png(file, check_size) : decode_jpeg(file, check_size);
  return {upright(picture), picture.white};
}

}  // namespace tercet::io
