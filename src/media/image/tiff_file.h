#pragma once

#include <tiffio.h>

#include <cstdint>
#include <memory>
#include <string>

#include "media/source_cursor.h"

namespace stillframe {

/// A TIFF file as libtiff reads it, at its first page.
class TiffFile {
 public:
  explicit TiffFile(SourceCursor& cursor);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }

  /// A field of one number, or its default. `Value` must be the type that libtiff gives it.
  template <class Value = std::uint16_t>
  Value field(std::uint32_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  /// Refuses the file unless all of the page's strips or tiles are there, and decode without fault.
  void check_whole();

 private:
  SourceCursor& cursor_;
  std::string damage_;  // The first thing that libtiff said of any.
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace stillframe
