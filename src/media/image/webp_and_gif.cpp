// Reads still WebP and GIF, for which libvips alone is enough.

#include <memory>

#include "media/image/libvips.h"
#include "media/image/reader.h"

namespace stillframe {
namespace {

class VipsReader final : public ImageReader {
 public:
  VipsReader(const char* loader, SourceCursor& cursor) : image_(load_with_vips(loader, cursor)) {}

  ImageHeader header() const override { return header_of(image_); }
  StoredImage decode() override { return {image_}; }

 private:
  vips::VImage image_;
};

}  // namespace

std::unique_ptr<ImageReader> open_webp(SourceCursor& cursor) {
  return std::make_unique<VipsReader>("webpload_source", cursor);
}

std::unique_ptr<ImageReader> open_gif(SourceCursor& cursor) {
  return std::make_unique<VipsReader>("gifload_source", cursor);
}

}  // namespace stillframe
