#include "media/video/rgb_converter.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "media/video/frame_profile.h"
#include "media/video/framing.h"

namespace stillframe {
namespace {

Size rotated(Size size, Orientation orientation) {
  return orientation.transpose ? Size{size.height, size.width} : size;
}

/// The largest size with the frame's aspect ratio that fits within `window`.
Size fitted(const AVFrame& frame, Size window) {
  const AVRational pixel = frame.sample_aspect_ratio;
  const double aspect = (pixel.num > 0 ? av_q2d(pixel) : 1) * frame.width / frame.height;
  const double width = aspect * window.height;
  // Adaptive streams round each resolution to whole blocks, so a small difference is not a new
  // aspect ratio.
  if (std::abs(width - window.width) <= std::max(0.03 * window.width, 1.0)) return window;
  const auto whole = [](double side) { return std::max(static_cast<int>(std::lround(side)), 1); };
  return width < window.width ? Size{whole(width), window.height}
                              : Size{window.width, whole(window.width / aspect)};
}

/// The YUV matrix of a frame. If it is untagged, we guess from the size as players do: BT.709 for
/// HD, and BT.601 otherwise.
AVColorSpace matrix_of(const AVFrame& frame, Colorimetry colorimetry) {
  // This matrix is derived from the primaries. For P3 it is close to BT.709's.
  if (frame.colorspace == AVCOL_SPC_CHROMA_DERIVED_NCL) {
    return colorimetry.primaries == AVCOL_PRI_BT2020 ? AVCOL_SPC_BT2020_NCL : AVCOL_SPC_BT709;
  }
  if (frame.colorspace != AVCOL_SPC_UNSPECIFIED) return frame.colorspace;
  if (colorimetry.is_hdr() || colorimetry.primaries == AVCOL_PRI_BT2020)
    return AVCOL_SPC_BT2020_NCL;
  const auto [short_side, long_side] = std::minmax(frame.width, frame.height);
  return long_side >= 1280 || short_side > 576 ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
}

/// Composites RGBA over the background in place, leaving packed RGB at the start of each row.
void flatten(AVFrame& frame, Colour background) {
  for (std::ptrdiff_t y = 0; y < frame.height; ++y) {
    std::uint8_t* out = frame.data[0] + y * frame.linesize[0];
    const std::uint8_t* in = out;
    for (int x = 0; x < frame.width; ++x, in += 4) {
      const int alpha = in[3];
      for (int channel = 0; channel < kPixelBytes; ++channel) {
        *out++ = composite(in[channel], alpha, background[channel]);
      }
    }
  }
}

/// Copies the frame into the centre of `image`, applying the orientation.
void copy_rotated(const AVFrame& frame, Orientation orientation, Image& image) {
  const auto [width, height] = rotated({frame.width, frame.height}, orientation);
  // These are the byte steps in the frame that move one pixel right and one pixel down in the
  // image.
  std::ptrdiff_t right = kPixelBytes;
  std::ptrdiff_t down = frame.linesize[0];
  if (orientation.transpose) std::swap(right, down);
  const std::uint8_t* top_left = frame.data[0];
  if (orientation.mirror_x) top_left += (width - 1) * std::exchange(right, -right);
  if (orientation.mirror_y) top_left += (height - 1) * std::exchange(down, -down);

  const int left = (image.size.width - width) / 2;
  const int top = (image.size.height - height) / 2;
  for (int y = 0; y < height; ++y) {
    const std::uint8_t* in = top_left + y * down;
    std::uint8_t* out = &image.rgb[kPixelBytes * image.size.width * (top + y) + kPixelBytes * left];
    if (right == kPixelBytes) {
      std::memcpy(out, in, kPixelBytes * width);
    } else {
      for (int x = 0; x < width; ++x)
        std::memcpy(out + x * kPixelBytes, in + x * right, kPixelBytes);
    }
  }
}

/// From 16-bit planar GBR to 8-bit packed RGB. Either both frames have alpha or neither does.
void map_colours(const ColourMapper& mapper, const AVFrame& from, AVFrame& to, int threads) {
  const bool is_transparent = to.format == AV_PIX_FMT_RGBA;
  std::stop_source stop;
  for_each_in_parallel(from.height, threads, stop, [&](std::size_t y) {
    const auto plane = [&](int index) {
      return reinterpret_cast<const std::uint16_t*>(from.data[index] + y * from.linesize[index]);
    };
    std::uint8_t* const row = to.data[0] + y * to.linesize[0];
    mapper.map({plane(2), plane(0), plane(1), 1}, row, is_transparent ? 4 : 3, from.width);
    if (!is_transparent) return;
    for (int x = 0; x < from.width; ++x) row[4 * x + 3] = plane(3)[x] >> 8;
  });
}

}  // namespace

RgbConverter::RgbConverter(std::string name, const MediaInfo& video, const DecodeOptions& options)
    : name_(std::move(name)),
      icc_profile_(video.index->icc_profile),
      viewport_(video.index->viewport),
      orientation_(video.index->orientation),
      background_(video.index->may_be_transparent ? std::optional(options.background)
                                                  : std::nullopt),
      threads_(std::min(options.threads, kMaxDecoderThreads)),
      image_(black_image(video.size)) {}

const Image& RgbConverter::convert(const AVFrame& whole_frame) {
  const Av<AVFrame> visible = visible_part(whole_frame, viewport_);
  const AVFrame& frame = *visible;
  const Colorimetry colorimetry{frame.color_primaries, frame.color_trc};
  const Input input{.size = {frame.width, frame.height},
                    .shown_size = fitted(frame, rotated(image_.size, orientation_)),
                    .format = static_cast<AVPixelFormat>(frame.format),
                    .matrix = matrix_of(whole_frame, colorimetry),
                    .range = frame.color_range,
                    .colorimetry = colorimetry};
  if (input != input_) set_up(input);
  const AVFrame& scaled = mapper_ ? *unmapped_ : *unrotated_;
  const int rows = sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height,
                             scaled.data, scaled.linesize);
  expect(rows == scaled.height, "a whole frame from the scaler");
  if (mapper_) {
    map_colours(*mapper_, scaled, *unrotated_, threads_);
  } else if (!icc_profile_.empty()) {
    apply_icc_profile(name_, icc_profile_, *unrotated_);
  }
  if (background_ && unrotated_->format == AV_PIX_FMT_RGBA) flatten(*unrotated_, *background_);
  copy_rotated(*unrotated_, orientation_, image_);
  return image_;
}

void RgbConverter::set_up(const Input& input) {
  const bool is_transparent = background_ && has_alpha(input.format);
  unrotated_ = new_frame(input.shown_size, is_transparent ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24);
  mapper_.reset();
  if (input.colorimetry.is_hdr() || input.colorimetry.is_wide_gamut() ||
      input.colorimetry.is_linear_or_log()) {
    mapper_.emplace(input.colorimetry);
    unmapped_ =
        new_frame(input.shown_size, is_transparent ? AV_PIX_FMT_GBRAP16 : AV_PIX_FMT_GBRP16);
  }
  build_scaler(input, mapper_ ? *unmapped_ : *unrotated_);
  if (input.shown_size != rotated(image_.size, orientation_)) std::ranges::fill(image_.rgb, 0);
  input_ = input;
}

void RgbConverter::build_scaler(const Input& input, const AVFrame& output) {
  // Bilinear filtering matches torchcodec, the video decoder of transformers.
  scaler_.reset(sws_getContext(input.size.width, input.size.height, input.format, output.width,
                               output.height, static_cast<AVPixelFormat>(output.format),
                               SWS_BILINEAR, nullptr, nullptr, nullptr));
  if (!scaler_) {
    fail("{}: frames of {}x{} {} cannot be converted to RGB", name_, input.size.width,
         input.size.height, av_get_pix_fmt_name(input.format));
  }
  // An untagged frame has the range that its pixel format implies.
  std::int64_t full_range = input.range == AVCOL_RANGE_JPEG ? 1 : 0;
  if (input.range == AVCOL_RANGE_UNSPECIFIED) {
    av_opt_get_int(scaler_.get(), "src_range", 0, &full_range);
  }
  constexpr int kUnchanged = 1 << 16;  // 1.0 in 16.16 fixed point.
  const int* matrix = sws_getCoefficients(input.matrix);
  sws_setColorspaceDetails(scaler_.get(), matrix, static_cast<int>(full_range), matrix,
                           /*dstRange=*/1, /*brightness=*/0, /*contrast=*/kUnchanged,
                           /*saturation=*/kUnchanged);
}

Av<AVFrame> RgbConverter::new_frame(Size size, AVPixelFormat format) const {
  Av<AVFrame> frame = own(av_frame_alloc());
  frame->format = format;
  frame->width = size.width;
  frame->height = size.height;
  if (const int status = av_frame_get_buffer(frame.get(), /*align=*/0); status < 0) {
    fail("{}: cannot hold a frame of {}x{} ({})", name_, size.width, size.height,
         describe_av_error(status));
  }
  return frame;
}

}  // namespace stillframe
