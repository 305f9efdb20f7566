#include "media/image/tiff_file.h"

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <new>
#include <string_view>

#include "media/image/reader.h"
#include "media/limits.h"

namespace stillframe {
namespace {

/// libtiff's codecs conceal some damage and only warn about it. Other warnings, such as an unknown
/// tag or an old variant of a codec, are harmless.
bool tiff_warning_means_damage(std::string_view message) {
  constexpr auto kSigns =
      std::to_array<std::string_view>({"premature end of data", "Premature end of JPEG",
                                       "bad Huffman code", "instead of RST", "Premature EOF"});
  return std::ranges::any_of(
      kSigns, [&](std::string_view sign) { return message.find(sign) != std::string_view::npos; });
}

std::string format_tiff_message(const char* format, va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  const std::string_view lines = text.data();
  return std::string(lines.substr(0, lines.find('\n')));
}

SourceCursor& cursor_of(thandle_t handle) { return *static_cast<SourceCursor*>(handle); }

}  // namespace

TiffFile::TiffFile(SourceCursor& cursor) : cursor_(cursor) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  // Returning 1 stops libtiff from also calling its global handlers, which print to stderr.
  const auto on_error = [](TIFF*, void* damage, const char*, const char* format, va_list values) {
    auto& first = *static_cast<std::string*>(damage);
    if (first.empty()) first = format_tiff_message(format, values);
    return 1;
  };
  const auto on_warning = [](TIFF*, void* damage, const char*, const char* format, va_list values) {
    auto& first = *static_cast<std::string*>(damage);
    const std::string message = format_tiff_message(format, values);
    if (first.empty() && tiff_warning_means_damage(message)) first = message;
    return 1;
  };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, &damage_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, &damage_);

  const auto read = [](thandle_t from, void* out, tmsize_t bytes) -> tmsize_t {
    return cursor_of(from).read(out, bytes);
  };
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto seek = [](thandle_t from, toff_t offset, int whence) -> toff_t {
    return cursor_of(from).seek(static_cast<std::int64_t>(offset), whence);
  };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t from) -> toff_t { return cursor_of(from).source().size(); };
  tiff_.reset(TIFFClientOpenExt("TIFF", "rm", &cursor, read, write, seek, close, size,
                                /*map=*/nullptr, /*unmap=*/nullptr, options.get()));
  if (!tiff_) refuse_damaged_image(cursor.source(), damage_);
}

void TiffFile::check_complete() {
  const ByteSource& source = cursor_.source();
  if (field(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG) {
    // libvips decodes in this mode too.
    TIFFSetField(get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  const bool is_tiled = TIFFIsTiled(get()) != 0;
  const std::uint32_t parts = is_tiled ? TIFFNumberOfTiles(get()) : TIFFNumberOfStrips(get());
  const tmsize_t bytes = is_tiled ? TIFFTileSize(get()) : TIFFStripSize(get());
  if (bytes > 2 * kMaxImageBytes / std::max(parts, 1U)) {
    refuse_unsupported_image(source, "a TIFF that unpacks to over 2 GiB");
  }
  // If only libvips has the codec, we check just that the raw data is present.
  const bool can_decode = TIFFIsCODECConfigured(field(TIFFTAG_COMPRESSION)) != 0;
  const auto read = is_tiled ? (can_decode ? TIFFReadEncodedTile : TIFFReadRawTile)
                             : (can_decode ? TIFFReadEncodedStrip : TIFFReadRawStrip);
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(bytes);
  // Earlier messages were about tags and later pages, which do not affect this picture.
  damage_.clear();
  for (std::uint32_t part = 0; part < parts; ++part) {
    if (TIFFGetStrileOffset(get(), part) == 0 && TIFFGetStrileByteCount(get(), part) == 0 &&
        field(TIFFTAG_COMPRESSION) != COMPRESSION_OJPEG) {
      refuse_unsupported_image(source, "a sparse TIFF, which has no data for part of its picture,");
    }
    if (read(get(), part, buffer.get(), bytes) < 0 || !damage_.empty()) {
      refuse_damaged_image(source, damage_);
    }
  }
}

}  // namespace stillframe
