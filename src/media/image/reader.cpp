#include "media/image/reader.h"

#include "base/error.h"

namespace stillframe {

void refuse_damaged_image(const ByteSource& source, std::string_view cause) {
  fail("{}: the image is damaged or cut off{}", source.name(),
       cause.empty() ? "" : fmt::format(" ({})", cause));
}

void refuse_unsupported_image(const ByteSource& source, std::string_view kind) {
  fail("{}: {} is not supported; convert it to an ordinary PNG or JPEG", source.name(), kind);
}

}  // namespace stillframe
