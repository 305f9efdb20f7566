#pragma once

#include <tiffio.h>

#include <cstdint>
#include <memory>
#include <string>

#include "media/source_cursor.h"

namespace stillframe {

/// An open libtiff handle, positioned at the file's first page.
class TiffFile {
 public:
  explicit TiffFile(SourceCursor& cursor);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }

  /// The value of a scalar tag, or its default. `Value` must be the type that libtiff uses for that
  /// tag.
  template <class Value = std::uint16_t>
  Value field(std::uint32_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  /// Fails unless every strip or tile of the page is present and decodes without error.
  void check_complete();

 private:
  SourceCursor& cursor_;
  std::string damage_;  // libtiff's first message that indicated damage.
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace stillframe
