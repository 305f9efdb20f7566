#include "media/video/frame_profile.h"

#include <vips/vips8>

#include <cstdint>
#include <span>

#include "base/error.h"
#include "media/image/libvips.h"
#include "media/video/container.h"

namespace stillframe {

std::string icc_profile_of_track(const Demuxer& demuxer, const AVFrame& frame) {
  // Players ignore a profile embedded in a video's frames, but browsers apply that of an animated
  // PNG.
  const std::span<const std::uint8_t> bytes =
      is_one_of(demuxer.container(), "apng")
          ? side_data_bytes(frame, AV_FRAME_DATA_ICC_PROFILE)
          : side_data_bytes(demuxer.stream(), AV_PKT_DATA_ICC_PROFILE);
  const std::string profile(bytes.begin(), bytes.end());
  constexpr std::size_t kColourSpace = 16;  // The offset of that field in the profile's header.
  return profile.size() > kColourSpace && profile.substr(kColourSpace, 4) == "RGB " ? profile : "";
}

void apply_icc_profile(std::string_view name, std::string_view profile, AVFrame& frame) try {
  start_vips();
  const int bands = frame.format == AV_PIX_FMT_RGBA ? 4 : 3;
  const int row_bytes = bands * frame.width;
  const vips::VImage stored = allocate_vips_image({frame.width, frame.height}, bands,
                                                  VIPS_FORMAT_UCHAR, VIPS_INTERPRETATION_sRGB);
  av_image_copy_plane(row_of(stored, 0), row_bytes, frame.data[0], frame.linesize[0], row_bytes,
                      frame.height);
  // A broken profile is treated as sRGB, as it is for a still image.
  const vips::VImage srgb =
      with_icc_profile(stored, profile)
          .icc_transform(
              "srgb", vips::VImage::option()->set("embedded", true)->set("input_profile", "srgb"))
          .copy_memory();
  av_image_copy_plane(frame.data[0], frame.linesize[0], row_of(srgb, 0), row_bytes, row_bytes,
                      frame.height);
} catch (const vips::VError&) {
  fail("{}: its ICC profile cannot be applied ({})", name, take_vips_error());
}

}  // namespace stillframe
