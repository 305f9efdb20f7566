#include "media/image_file.h"

#include <vips/vips8>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/writable_file.h"
#include "media/image/bytes.h"
#include "media/image/colour.h"
#include "media/image/libvips.h"
#include "media/image/png_stamp.h"
#include "media/image/reader.h"
#include "media/image/webp_animation.h"
#include "media/limits.h"
#include "media/source_cursor.h"

namespace stillframe {
namespace {

using vips::VImage;

std::unique_ptr<ImageReader> open_image(ImageFormat format, SourceCursor& cursor) {
  switch (format) {
    case ImageFormat::kJpeg:
      return open_jpeg(cursor);
    case ImageFormat::kPng:
      return open_png(cursor);
    case ImageFormat::kWebp:
      return open_webp(cursor);
    case ImageFormat::kGif:
      return open_gif(cursor);
    case ImageFormat::kTiff:
      return open_tiff(cursor);
    case ImageFormat::kHeif:
      return open_heif(cursor);
  }
  report_bug("a reader for each format", std::source_location::current());
}

/// Runs `use` with a cursor on the file, and translates the errors of libvips. If a read failed,
/// that failure is reported, since any error from the library is only its consequence.
void with_image_cursor(const ByteSource& source, const std::function<void(SourceCursor&)>& use) {
  check_byte_limit(source.name(), source.size(), kMaxImageBytes, "an image");
  start_vips();
  SourceCursor cursor(source);
  try {
    use(cursor);
  } catch (const vips::VError&) {
    const std::string cause = take_vips_error();
    cursor.rethrow_failure();
    refuse_damaged_image(source, cause);
  } catch (const Error&) {
    cursor.rethrow_failure();
    throw;
  }
  cursor.rethrow_failure();
}

void with_image_reader(const ByteSource& source, const std::function<void(ImageReader&)>& use) {
  const std::optional<ImageFormat> format = find_image_format(source);
  if (!format) fail("{}: is not a JPEG, PNG, WebP, GIF, TIFF, AVIF or HEIC image", source.name());
  with_image_cursor(source, [&](SourceCursor& cursor) {
    const std::unique_ptr<ImageReader> reader = open_image(*format, cursor);
    check_pixel_limit(source.name(), reader->header().size);
    use(*reader);
  });
}

/// Wraps the pixels of `image` without copying them.
VImage view_of(const Image& image) {
  return VImage::new_from_memory(const_cast<std::uint8_t*>(image.rgb.data()), image.rgb.size(),
                                 image.size.width, image.size.height, kPixelBytes,
                                 VIPS_FORMAT_UCHAR);
}

Image to_display_image(const ByteSource& source, StoredImage stored, Colour background) {
  stored.pixels = stored.pixels.autorot();
  const VImage shown = to_opaque_srgb(source, stored, background);
  Image pixels = black_image({shown.width(), shown.height()});
  shown.write(view_of(pixels));
  return pixels;
}

/// `suffix` chooses the format, and may carry libvips' options for it.
std::string encode_as(const Image& image, const char* suffix) {
  start_vips();
  void* bytes = nullptr;
  std::size_t size = 0;
  view_of(image).write_to_buffer(suffix, &bytes, &size);
  const std::unique_ptr<char, decltype(&g_free)> file(static_cast<char*>(bytes), g_free);
  return {file.get(), size};
}

}  // namespace

// Only the signature is checked, so that a damaged JPEG is reported as damaged and not as an
// unknown format.
std::optional<ImageFormat> find_image_format(const ByteSource& source) {
  using enum ImageFormat;
  using std::string_view_literals::operator""sv;
  // A question mark stands for any byte.
  constexpr auto kSignatures = std::to_array<std::pair<std::string_view, ImageFormat>>({
      {"\xff\xd8", kJpeg},
      {"\x89PNG\r\n\x1a\n", kPng},
      {"RIFF????WEBP", kWebp},
      {"GIF8", kGif},
      {"II*\0"sv, kTiff},
      {"MM\0*"sv, kTiff},
      {"II+\0"sv, kTiff},
      {"MM\0+"sv, kTiff},
      {"????ftypavif", kHeif},
      {"????ftyphei?", kHeif},
      {"????ftyphev?", kHeif},
      {"????ftypmif?", kHeif},
      {"????ftypmsf1", kHeif},
  });
  const std::string head = bytes_at(source, 0, 12);
  for (const auto& [signature, format] : kSignatures) {
    const auto matches = [](char wanted, char byte) { return wanted == '?' || wanted == byte; };
    if (std::ranges::equal(signature, head.substr(0, signature.size()), matches)) return format;
  }
  return std::nullopt;
}

ImageHeader read_image_header(const ByteSource& source) {
  ImageHeader header;
  with_image_reader(source, [&](ImageReader& reader) { header = reader.header(); });
  return header;
}

Image decode_image(const ByteSource& source, Colour background) {
  Image image;
  with_image_reader(source, [&](ImageReader& reader) {
    image = to_display_image(source, reader.decode(), background);
  });
  return image;
}

void decode_animation(const ByteSource& source, std::span<const int> frames, Colour background,
                      const std::function<void(const Image&)>& on_frame) {
  with_image_cursor(source, [&](SourceCursor& cursor) {
    WebpAnimation animation(cursor);
    Image image;
    int last = -1;
    for (const int frame : frames) {
      if (std::exchange(last, frame) != frame) {
        image = to_display_image(source, {animation.frame(frame)}, background);
      }
      on_frame(image);
    }
  });
}

std::string encode_png(const Image& image) { return encode_as(image, ".png"); }

std::string encode_jpeg(const Image& image) { return encode_as(image, ".jpg[strip]"); }

void save_png(const Image& image, const std::filesystem::path& path) {
  write_new_file(path, stamp_png(encode_png(image), path.filename().string()));
}

bool is_as_saved(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!is_regular_file(std::filesystem::symlink_status(path, ignored))) return false;
  const File file(path);
  if (file.size() > kMaxImageBytes) return false;
  std::string png(file.size(), '\0');
  png.resize(file.read(0, std::as_writable_bytes(std::span(png))));
  return has_valid_stamp(png, path.filename().string());
}

}  // namespace stillframe
