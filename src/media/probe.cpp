#include "media/probe.h"

#include <fmt/core.h>

#include "media/image_file.h"
#include "media/video/scan.h"

namespace stillframe {

MediaInfo probe(const Source& source, Animation animation) {
  const std::optional<ImageHeader> header = read_image_header(source);
  if (!header || (animation == Animation::kAsVideo && header->is_gif && header->pictures > 1)) {
    return scan_video(source);
  }

  MediaInfo info{.kind = MediaKind::kImage, .size = header->size};
  if (header->pictures > 1) {
    info.warnings.push_back(fmt::format("{}: holds {} pictures, of which only the first is used",
                                        source.name(), header->pictures));
  }
  return info;
}

}  // namespace stillframe
