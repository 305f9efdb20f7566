#include "media/video/framing.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <numbers>
#include <tuple>
#include <utility>

#include "base/error.h"

namespace stillframe {
namespace {

double pixel_aspect_of(const AVFrame& frame) {
  return frame.sample_aspect_ratio.num > 0 ? av_q2d(frame.sample_aspect_ratio) : 1;
}

/// The display aspect ratio of the part of the frame within the viewport.
double aspect_within(const Viewport& viewport, const AVFrame& frame) {
  return viewport.stretch * pixel_aspect_of(frame) * viewport.x.length * frame.width /
         (viewport.y.length * frame.height);
}

/// Converts one axis of a container's crop, in pixels, to fractions of the frame.
Viewport::Range cropped_range(double start, double length, int stored, int decoded) {
  const double end = std::min<double>(start + length, stored);
  start = std::max(start, 0.0);
  // The crop is ignored if the codec has already applied it, or if it leaves nothing, which is a
  // muxer's mistake.
  if (!(end - start >= 1) || std::lround(length) == decoded) return {};
  return {.start = start / stored, .length = (end - start) / stored};
}

void keep_left_eye(std::string_view name, const AVStream& stream, const AVFrame& frame,
                   Viewport& viewport) {
  const auto* stated = side_data<AVStereo3D>(stream, AV_PKT_DATA_STEREO3D);
  const auto* stereo = stated ? stated : side_data<AVStereo3D>(frame, AV_FRAME_DATA_STEREO3D);
  if (stereo == nullptr) return;
  const AVStereo3DType type = stereo->type;
  if (type == AV_STEREO3D_CHECKERBOARD || type == AV_STEREO3D_LINES ||
      type == AV_STEREO3D_COLUMNS) {
    fail("{}: is stereoscopic 3D with its two views interleaved ({}), which cannot be read", name,
         av_stereo3d_type_name(type));
  }
  const bool is_stacked = type == AV_STEREO3D_TOPBOTTOM;
  if (!is_stacked && type != AV_STEREO3D_SIDEBYSIDE && type != AV_STEREO3D_SIDEBYSIDE_QUINCUNX) {
    return;
  }
  Viewport::Range& range = is_stacked ? viewport.y : viewport.x;
  range.length /= 2;
  if ((stereo->flags & AV_STEREO3D_FLAG_INVERT) != 0) range.start += range.length;

  // When the codec signals stereo, each view is squeezed to half size, and must be stretched back.
  // When the container signals it, its pixel aspect ratio already accounts for that.
  const double unsqueeze = is_stacked ? 0.5 : 2;
  if (stated == nullptr) viewport.stretch *= unsqueeze;
  // Full-size views often carry the same tags as squeezed ones. We undo the stretch if it gives an
  // implausible shape: portrait, or wider than 3:1.
  const double aspect = aspect_within(viewport, frame);
  if (is_stacked ? aspect < 1 : aspect > 3) viewport.stretch /= unsqueeze;
}

/// The pixels to crop before and after `range`. The start is rounded down to a multiple of `step`,
/// so that no chroma sample is split.
std::pair<int, int> margins(Viewport::Range range, int side, int step) {
  const int length = std::clamp(static_cast<int>(std::lround(range.length * side)), 1, side);
  const int start = std::min(static_cast<int>(std::lround(range.start * side)), side - length);
  const int before = start / step * step;
  return {before, side - length - before};
}

}  // namespace

Viewport viewport_of(std::string_view name, const VideoTrack& track, const AVFrame& frame) {
  const std::optional<ContainerCrop>& crop = track.header.crop;
  Viewport viewport;
  if (crop) {
    viewport.x = cropped_range(crop->left, crop->width, crop->stored.width, frame.width);
    viewport.y = cropped_range(crop->top, crop->height, crop->stored.height, frame.height);
  }
  keep_left_eye(name, *track.stream, frame, viewport);
  if (crop && crop->aspect && std::isnormal(*crop->aspect)) {
    viewport.stretch *= *crop->aspect / aspect_within(viewport, frame);
  }
  return viewport;
}

Orientation orientation_of(std::string_view name, const VideoTrack& track, const AVFrame& frame) {
  if (track.header.orientation) return *track.header.orientation;
  const auto* matrix = side_data<DisplayMatrix>(*track.stream, AV_PKT_DATA_DISPLAYMATRIX);
  if (matrix == nullptr) matrix = side_data<DisplayMatrix>(frame, AV_FRAME_DATA_DISPLAYMATRIX);
  if (matrix == nullptr) return {};
  // The stored point (x, y) is shown at (a x + c y, b x + d y).
  const double a = (*matrix)[0];
  const double b = (*matrix)[1];
  const double c = (*matrix)[3];
  const double d = (*matrix)[4];
  const double degrees = std::atan2(b, a) * 180 / std::numbers::pi;
  if (std::abs(std::remainder(degrees, 90)) > 5) {
    fail("{}: is to be shown turned by {:.0f} degrees, and only quarter turns are supported", name,
         std::abs(degrees));
  }
  if (std::abs(b) > std::abs(a)) return {.transpose = true, .mirror_x = c < 0, .mirror_y = b < 0};
  return {.transpose = false, .mirror_x = a < 0, .mirror_y = d < 0};
}

Av<AVFrame> visible_part(const AVFrame& frame, const Viewport& viewport) {
  Av<AVFrame> part = own(av_frame_clone(&frame));
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  std::tie(part->crop_left, part->crop_right) =
      margins(viewport.x, frame.width, 1 << format.log2_chroma_w);
  std::tie(part->crop_top, part->crop_bottom) =
      margins(viewport.y, frame.height, 1 << format.log2_chroma_h);
  expect(av_frame_apply_cropping(part.get(), AV_FRAME_CROP_UNALIGNED) == 0, "a crop that fits");
  if (viewport.stretch != 1) {
    part->sample_aspect_ratio = av_d2q(viewport.stretch * pixel_aspect_of(frame), 1 << 20);
  }
  return part;
}

Size display_size(const AVFrame& frame, Orientation orientation) {
  Size size{frame.width, frame.height};
  if (const AVRational aspect = frame.sample_aspect_ratio; aspect.num > 0) {
    size.width = static_cast<int>(
        std::clamp<std::int64_t>(av_rescale(size.width, aspect.num, aspect.den), 1, INT_MAX));
  }
  return orientation.transpose ? Size{size.height, size.width} : size;
}

}  // namespace stillframe
