#pragma once

#include <vips/vips8>

#include <cstdint>
#include <memory>
#include <string>

#include "media/byte_source.h"
#include "media/image.h"
#include "media/source_cursor.h"

struct WebPAnimDecoder;

namespace stillframe {

/// Decodes an animated WebP one frame at a time, with libwebp. FFmpeg has no decoder for it, and
/// libvips would unpack all frames before it returned the first.
class WebpAnimation {
 public:
  explicit WebpAnimation(SourceCursor& cursor);
  WebpAnimation(const WebpAnimation&) = delete;
  WebpAnimation& operator=(const WebpAnimation&) = delete;

  /// Decodes up to frame `number`, which must not be lower than in the last call. The result has
  /// the file's ICC profile and orientation as metadata, and is valid until the next call.
  vips::VImage frame(int number);

 private:
  const ByteSource& source_;
  Size size_;
  int bands_;
  int orientation_;
  std::string icc_profile_;
  std::string file_;
  std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder_;
  int frames_decoded_ = 0;
  std::uint8_t* canvas_ = nullptr;  ///< The latest frame in RGBA. The decoder owns it.
};

}  // namespace stillframe
