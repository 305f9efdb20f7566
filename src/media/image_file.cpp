#include "media/image_file.h"

#include <vips/vips8>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "media/limits.h"
#include "media/source_cursor.h"

namespace stillframe {
namespace {

using vips::VImage;

// libvips also draws documents (PDF, SVG), and has loaders that it marks unfit for untrusted files.
constexpr auto kLoaders = std::to_array<std::pair<const char*, ImageFormat>>({
    {"jpegload_source", ImageFormat::kJpeg},
    {"pngload_source", ImageFormat::kPng},
    {"webpload_source", ImageFormat::kWebp},
    {"gifload_source", ImageFormat::kGif},
    {"tiffload_source", ImageFormat::kTiff},
    {"heifload_source", ImageFormat::kHeif},
});

struct GFree {
  void operator()(void* memory) const noexcept { g_free(memory); }
};

void start_vips() {
  static std::once_flag once;
  std::call_once(once, [] {
    const GLogFunc ignore = [](const char*, GLogLevelFlags, const char*, void*) {};
    g_log_set_handler("VIPS", G_LOG_LEVEL_MASK, ignore, nullptr);
    expect(VIPS_INIT("stillframe") == 0, "libvips to start");
    // A cached operation would keep its pixels, and outlive the source that it reads.
    vips_cache_set_max(0);
  });
}

/// The first line of libvips' error log, which this empties.
std::string take_vips_error() {
  const std::unique_ptr<char, GFree> log(vips_error_buffer_copy());
  const std::string_view lines = log.get();
  return std::string(lines.substr(0, lines.find('\n')));
}

vips::VSource as_vips_source(SourceCursor& cursor) {
  const auto read = +[](VipsSourceCustom*, void* out, gint64 bytes, SourceCursor* from) -> gint64 {
    return from->read(out, bytes);
  };
  const auto seek = +[](VipsSourceCustom*, gint64 offset, int whence,
                        SourceCursor* from) -> gint64 { return from->seek(offset, whence); };
  vips::VSource source(&vips_source_custom_new()->parent_object);
  g_signal_connect(source.get_source(), "read", G_CALLBACK(read), &cursor);
  g_signal_connect(source.get_source(), "seek", G_CALLBACK(seek), &cursor);
  return source;
}

enum class Pictures { kFirst, kAll };

/// Gives `use(image)`. libvips decodes only when pixels are asked for, so the image is good for
/// just as long as that call. All the pictures come as one tall image, to be read from the top
/// down.
template <class Use>
auto with_image(const Source& source, Pictures pictures, const Use& use) {
  if (!find_image_format(source)) {
    fail("{}: is not a JPEG, PNG, WebP, GIF, TIFF, AVIF or HEIC image", source.name());
  }
  check_byte_limit(source.name(), source.size(), kMaxImageBytes, "an image");
  SourceCursor cursor(source);
  const vips::VSource input = as_vips_source(cursor);
  try {
    vips::VOption* options = VImage::option()->set("fail_on", VIPS_FAIL_ON_TRUNCATED);
    if (pictures == Pictures::kAll) {
      options->set("n", -1)->set("access", VIPS_ACCESS_SEQUENTIAL);
    } else {
      options->set("memory", true);  // A large one would be unpacked into a temporary file.
    }
    const VImage image = VImage::new_from_source(input, "", options);
    const int height =
        pictures == Pictures::kAll ? vips_image_get_page_height(image.get_image()) : image.height();
    check_pixel_limit(source.name(), {image.width(), height});
    if (image.interpretation() == VIPS_INTERPRETATION_B_W &&
        vips_format_sizeof(image.format()) > 2) {
      fail("{}: its samples are measurements, with no black or white; convert it to 8 or 16 bits",
           source.name());
    }
    return use(image);
  } catch (const vips::VError&) {
    const std::string cause = take_vips_error();
    cursor.rethrow_failure();
    fail("{}: the image is damaged or cut off ({})", source.name(), cause);
  }
}

/// 8-bit sRGB, followed by the alpha band if there is one.
VImage to_srgb(const VImage& image) {
  const auto apply_profile = [](const VImage& device, const char* assumed_if_broken) {
    return device.icc_transform("srgb", VImage::option()
                                            ->set("embedded", true)
                                            ->set("input_profile", assumed_if_broken)
                                            ->set("depth", 8));
  };
  if (image.interpretation() == VIPS_INTERPRETATION_CMYK) return apply_profile(image, "cmyk");
  const VImage rgb = image.colourspace(VIPS_INTERPRETATION_sRGB);
  const bool has_colour_profile = image.bands() >= 3 && image.get_typeof(VIPS_META_ICC_NAME) != 0;
  return has_colour_profile ? apply_profile(rgb, "srgb") : rgb;
}

VImage flattened(const VImage& image, Colour background) {
  if (image.bands() == 3) return image;
  // A TIFF may have further bands after the alpha. On bytes, libvips would round down twice.
  const std::vector<double> behind(background.begin(), background.end());
  return image.extract_band(0, VImage::option()->set("n", 4))
      .cast(VIPS_FORMAT_FLOAT)
      .flatten(VImage::option()->set("background", behind))
      .rint();
}

/// Shares the pixels of `image`.
VImage view_of(const Image& image) {
  return VImage::new_from_memory(const_cast<std::uint8_t*>(image.rgb.data()), image.rgb.size(),
                                 image.size.width, image.size.height, kPixelBytes,
                                 VIPS_FORMAT_UCHAR);
}

Image as_shown(const VImage& stored, Colour background) {
  const VImage upright = stored.autorot();
  Image pixels = black_image({upright.width(), upright.height()});
  flattened(to_srgb(upright), background).cast(VIPS_FORMAT_UCHAR).write(view_of(pixels));
  return pixels;
}

}  // namespace

std::optional<ImageFormat> find_image_format(const Source& source) {
  start_vips();
  SourceCursor cursor(source);
  const vips::VSource input = as_vips_source(cursor);
  // Only these are asked. One of the others would read a whole file in search of a line's end.
  for (const auto& [loader, format] : kLoaders) {
    const bool suits = vips_foreign_is_a_source(loader, input.get_source()) != 0;
    cursor.rethrow_failure();
    if (suits) return format;
    vips_error_clear();
  }
  return std::nullopt;
}

ImageHeader read_image_header(const Source& source) {
  return with_image(source, Pictures::kFirst, [](const VImage& stored) {
    const VImage upright = stored.autorot();
    ImageHeader header{.size = {upright.width(), upright.height()},
                       .pictures = vips_image_get_n_pages(stored.get_image())};
    // A camera's raw file is a TIFF that begins with a thumbnail, and has the photo beneath it.
    if (stored.get_typeof(VIPS_META_N_SUBIFDS) != 0) {
      header.pictures += stored.get_int(VIPS_META_N_SUBIFDS);
    }
    if (stored.get_typeof("delay") != 0) header.delays = stored.get_array_int("delay");
    return header;
  });
}

Image decode_image(const Source& source, Colour background) {
  return with_image(source, Pictures::kFirst,
                    [&](const VImage& stored) { return as_shown(stored, background); });
}

void decode_animation(const Source& source, std::span<const int> frames, Colour background,
                      const std::function<void(const Image&)>& on_frame) {
  with_image(source, Pictures::kAll, [&](const VImage& all) {
    const int height = vips_image_get_page_height(all.get_image());
    Image image;
    int last = -1;
    for (const int frame : frames) {
      if (std::exchange(last, frame) != frame) {
        // Copied, since turning it would ask for its rows in another order.
        image =
            as_shown(all.crop(0, frame * height, all.width(), height).copy_memory(), background);
      }
      on_frame(image);
    }
  });
}

std::string encode_png(const Image& image) {
  start_vips();
  void* bytes = nullptr;
  std::size_t size = 0;
  view_of(image).write_to_buffer(".png", &bytes, &size);
  const std::unique_ptr<char, GFree> png(static_cast<char*>(bytes));
  return {png.get(), size};
}

// Not left to libvips, which reads brackets at the end of a file name as options.
void save_png(const Image& image, const std::filesystem::path& path) {
  write_file(path, encode_png(image));
}

}  // namespace stillframe
