#include "media/image/webp_animation.h"

#include <webp/demux.h>

#include "media/image/bytes.h"
#include "media/image/libvips.h"
#include "media/image/reader.h"

namespace stillframe {

WebpAnimation::WebpAnimation(SourceCursor& cursor)
    : source_(cursor.source()), decoder_(nullptr, WebPAnimDecoderDelete) {
  {
    // libvips reads the metadata, as it does for a still WebP. It holds a copy of the whole file,
    // which this scope frees before we make ours.
    const vips::VImage header = load_with_vips("webpload_source", cursor);
    size_ = {header.width(), header.height()};
    bands_ = header.bands();
    orientation_ = vips_image_get_orientation(header.get_image());
    icc_profile_ = embedded_icc_profile(header);
  }
  check_pixel_limit(source_.name(), size_);
  file_ = bytes_at(source_, 0, source_.size());
  const WebPData data{reinterpret_cast<const std::uint8_t*>(file_.data()), file_.size()};
  decoder_.reset(WebPAnimDecoderNew(&data, /*dec_options=*/nullptr));
  WebPAnimInfo info{};
  if (!decoder_ || WebPAnimDecoderGetInfo(decoder_.get(), &info) == 0 ||
      Size{static_cast<int>(info.canvas_width), static_cast<int>(info.canvas_height)} != size_) {
    refuse_damaged_image(source_, "");
  }
}

vips::VImage WebpAnimation::frame(int number) {
  // Each frame is drawn over the one before, so none can be skipped.
  for (int timestamp = 0; frames_decoded_ <= number; ++frames_decoded_) {
    if (WebPAnimDecoderGetNext(decoder_.get(), &canvas_, &timestamp) == 0) {
      refuse_damaged_image(source_, "");
    }
  }
  constexpr int kCanvasBands = 4;
  const std::size_t bytes = std::size_t{kCanvasBands} * size_.width * size_.height;
  vips::VImage pixels =
      vips::VImage::new_from_memory(canvas_, bytes, size_.width, size_.height, kCanvasBands,
                                    VIPS_FORMAT_UCHAR)
          .copy(vips::VImage::option()->set("interpretation", VIPS_INTERPRETATION_sRGB))
          .extract_band(0, vips::VImage::option()->set("n", bands_));
  if (!icc_profile_.empty()) pixels = with_icc_profile(pixels, icc_profile_);
  return with_orientation(pixels, orientation_);
}

}  // namespace stillframe
