#include "media/image/exif.h"

#include <libexif/exif-data.h>

#include <memory>
#include <new>

namespace stillframe {

int exif_orientation(std::string_view exif) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()), exif.size()),
      exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  // The standard specifies a 16-bit value, but some phones write 32 bits.
  const ExifLong value = entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort)
                             ? exif_get_short(entry->data, order)
                         : entry->size >= sizeof(ExifLong) ? exif_get_long(entry->data, order)
                                                           : 1;
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

}  // namespace stillframe
