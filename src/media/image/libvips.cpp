#include "media/image/libvips.h"

#include <cstdio>
#include <memory>
#include <mutex>
#include <new>

#include "base/error.h"

namespace stillframe {
namespace {

using vips::VImage;

vips::VSource as_vips_source(SourceCursor& cursor) {
  const auto read = +[](VipsSourceCustom*, void* out, gint64 bytes, SourceCursor* from) -> gint64 {
    return from->read(out, bytes);
  };
  const auto seek = +[](VipsSourceCustom*, gint64 offset, int whence,
                        SourceCursor* from) -> gint64 { return from->seek(offset, whence); };
  cursor.seek(0, SEEK_SET);
  vips::VSource source(&vips_source_custom_new()->parent_object);
  g_signal_connect(source.get_source(), "read", G_CALLBACK(read), &cursor);
  g_signal_connect(source.get_source(), "seek", G_CALLBACK(seek), &cursor);
  return source;
}

}  // namespace

void start_vips() {
  static std::once_flag once;
  std::call_once(once, [] {
    const GLogFunc ignore = [](const char*, GLogLevelFlags, const char*, void*) {};
    g_log_set_handler("VIPS", G_LOG_LEVEL_MASK, ignore, nullptr);
    expect(VIPS_INIT("stillframe") == 0, "libvips to start");
    // libvips' operation cache is turned off, because it would keep pixels in memory and outlive
    // the sources that they are read from.
    vips_cache_set_max(0);
  });
}

std::string take_vips_error() {
  const std::unique_ptr<char, decltype(&g_free)> log(vips_error_buffer_copy(), g_free);
  const std::string_view lines = log.get();
  return std::string(lines.substr(0, lines.find('\n')));
}

// The caller names the loader because libvips' own detection would also render PDF and SVG, and use
// loaders that it marks as unsafe for untrusted files.
VImage load_with_vips(const char* loader, SourceCursor& cursor) {
  VImage image;
  // Without "memory", libvips would unpack a large image into a temporary file.
  vips::VOption* options = VImage::option()
                               ->set("source", as_vips_source(cursor))
                               ->set("out", &image)
                               ->set("fail_on", VIPS_FAIL_ON_TRUNCATED)
                               ->set("memory", true);
  VImage::call(loader, options);
  return image;
}

ImageHeader header_of(const VImage& stored) {
  ImageHeader header{.size = upright_size({stored.width(), stored.height()},
                                          vips_image_get_orientation(stored.get_image())),
                     .pictures = vips_image_get_n_pages(stored.get_image())};
  if (stored.get_typeof("delay") != 0) header.delays = stored.get_array_int("delay");
  return header;
}

VImage allocate_vips_image(Size size, int bands, VipsBandFormat format,
                           VipsInterpretation interpretation) {
  VImage image = VImage::new_memory();
  vips_image_init_fields(image.get_image(), size.width, size.height, bands, format,
                         VIPS_CODING_NONE, interpretation, /*xres=*/1, /*yres=*/1);
  if (vips_image_write_prepare(image.get_image()) != 0) throw std::bad_alloc();
  return image;
}

std::uint8_t* row_of(const VImage& allocated, int y) {
  return VIPS_IMAGE_ADDR(allocated.get_image(), 0, y);
}

std::string_view embedded_icc_profile(const VImage& image) {
  if (image.get_typeof(VIPS_META_ICC_NAME) == 0) return {};
  std::size_t size = 0;
  const auto* profile = static_cast<const char*>(image.get_blob(VIPS_META_ICC_NAME, &size));
  return {profile, size};
}

VImage with_icc_profile(const VImage& image, std::string_view profile) {
  VImage tagged = image.copy();
  vips_image_set_blob_copy(tagged.get_image(), VIPS_META_ICC_NAME, profile.data(), profile.size());
  return tagged;
}

VImage with_orientation(const VImage& image, int orientation) {
  VImage tagged = image.copy();
  tagged.set(VIPS_META_ORIENTATION, orientation);
  return tagged;
}

Size upright_size(Size stored, int orientation) {
  return orientation >= 5 && orientation <= 8 ? Size{stored.height, stored.width} : stored;
}

VImage unpremultiplied(const VImage& image) {
  const double opaque = image.format() == VIPS_FORMAT_USHORT ? UINT16_MAX : UINT8_MAX;
  return image.unpremultiply(VImage::option()->set("max_alpha", opaque))
      .rint()
      .cast(image.format());
}

}  // namespace stillframe
