#pragma once

#include <vips/vips8>

#include <memory>
#include <optional>
#include <string_view>

#include "media/image_file.h"
#include "media/source_cursor.h"

namespace stillframe {

/// Colour as video states it: by the code points of ITU-T H.273, which FFmpeg's enums also use.
struct Cicp {
  int primaries;
  int transfer;
};

/// A picture as its file has it.
struct StoredImage {
  /// The colour bands and then any alpha, which is not premultiplied. The orientation and the ICC
  /// profile are among its metadata.
  vips::VImage pixels;
  /// If set, it holds over an ICC profile.
  std::optional<Cicp> cicp{};
};

/// An image file whose header has been read. The cursor that it was opened on must outlive it, and
/// also its pixels, which libvips decodes only when they are asked for.
class ImageReader {
 public:
  virtual ~ImageReader() = default;

  virtual ImageHeader header() const = 0;
  /// The first picture. This may be called once.
  virtual StoredImage decode() = 0;
};

std::unique_ptr<ImageReader> open_jpeg(SourceCursor& cursor);
std::unique_ptr<ImageReader> open_png(SourceCursor& cursor);
std::unique_ptr<ImageReader> open_webp(SourceCursor& cursor);
std::unique_ptr<ImageReader> open_gif(SourceCursor& cursor);
std::unique_ptr<ImageReader> open_tiff(SourceCursor& cursor);
std::unique_ptr<ImageReader> open_heif(SourceCursor& cursor);

/// `cause` is what a library said, and may be empty.
[[noreturn]] void refuse_damaged_image(const ByteSource& source, std::string_view cause);
/// For a file that is whole. `kind` is such as "a lossless JPEG".
[[noreturn]] void refuse_unsupported_image(const ByteSource& source, std::string_view kind);

}  // namespace stillframe
