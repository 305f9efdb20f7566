#pragma once

#include <vips/vips8>

#include <memory>
#include <optional>
#include <string_view>

#include "media/image_file.h"
#include "media/source_cursor.h"

namespace stillframe {

/// A colour space as CICP code points (ITU-T H.273), the same numbers that FFmpeg's enums use.
struct Cicp {
  int primaries;
  int transfer;
};

/// A decoded image before its orientation and colour space are applied.
struct StoredImage {
  /// The colour channels, followed by straight (not premultiplied) alpha if there is any. The
  /// orientation and the ICC profile are attached as metadata.
  vips::VImage pixels;
  /// If set, this takes precedence over an ICC profile.
  std::optional<Cicp> cicp{};
};

/// An image file whose header has been read. Its cursor must outlive both the reader and the
/// decoded image, because libvips decodes pixels lazily.
class ImageReader {
 public:
  virtual ~ImageReader() = default;

  virtual ImageHeader header() const = 0;
  /// Decodes the first picture. Call it only once.
  virtual StoredImage decode() = 0;
};

std::unique_ptr<ImageReader> open_jpeg(SourceCursor& cursor);
std::unique_ptr<ImageReader> open_png(SourceCursor& cursor);
std::unique_ptr<ImageReader> open_webp(SourceCursor& cursor);
std::unique_ptr<ImageReader> open_gif(SourceCursor& cursor);
std::unique_ptr<ImageReader> open_tiff(SourceCursor& cursor);
std::unique_ptr<ImageReader> open_heif(SourceCursor& cursor);

/// Fails for a damaged file. `cause` is the library's message, and may be empty.
[[noreturn]] void refuse_damaged_image(const ByteSource& source, std::string_view cause);
/// Fails for a valid file that we cannot decode. `kind` names it, such as "a lossless JPEG".
[[noreturn]] void refuse_unsupported_image(const ByteSource& source, std::string_view kind);

}  // namespace stillframe
