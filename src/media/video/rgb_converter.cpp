#include "media/video/rgb_converter.h"

#include <cstring>
#include <utility>

#include "base/error.h"

namespace stillframe {
namespace {

void copy_turned(const AVFrame& frame, Orientation orientation, Image& image) {
  const auto [width, height] = image.size;
  // Bytes through the frame for one pixel right, and one pixel down, in the image.
  std::ptrdiff_t right = kPixelBytes;
  std::ptrdiff_t down = frame.linesize[0];
  if (orientation.transpose) std::swap(right, down);
  const std::uint8_t* top_left = frame.data[0];
  if (orientation.mirror_x) top_left += (width - 1) * std::exchange(right, -right);
  if (orientation.mirror_y) top_left += (height - 1) * std::exchange(down, -down);

  for (int y = 0; y < height; ++y) {
    const std::uint8_t* in = top_left + y * down;
    std::uint8_t* out = &image.rgb[kPixelBytes * width * y];
    if (right == kPixelBytes) {
      std::memcpy(out, in, kPixelBytes * width);
    } else {
      for (int x = 0; x < width; ++x)
        std::memcpy(out + x * kPixelBytes, in + x * right, kPixelBytes);
    }
  }
}

}  // namespace

RgbConverter::RgbConverter(std::string name, Size size, Orientation orientation)
    : name_(std::move(name)),
      orientation_(orientation),
      unturned_(own(av_frame_alloc())),
      image_(black_image(size)) {
  unturned_->format = AV_PIX_FMT_RGB24;
  unturned_->width = orientation.transpose ? size.height : size.width;
  unturned_->height = orientation.transpose ? size.width : size.height;
  if (const int status = av_frame_get_buffer(unturned_.get(), /*align=*/0); status < 0) {
    fail("{}: cannot hold a frame of {}x{} ({})", name_, size.width, size.height,
         describe_av_error(status));
  }
}

const Image& RgbConverter::convert(const AVFrame& frame) {
  const Input input{.size = {frame.width, frame.height},
                    .format = static_cast<AVPixelFormat>(frame.format),
                    .matrix = frame.colorspace,
                    .range = frame.color_range};
  if (input != input_) build_scaler(input);
  const int rows = sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height,
                             unturned_->data, unturned_->linesize);
  expect(rows == unturned_->height, "a whole frame from the scaler");
  copy_turned(*unturned_, orientation_, image_);
  return image_;
}

void RgbConverter::build_scaler(const Input& input) {
  // Bilinear, and BT.601 for an untagged video of any size: what torchcodec shows a model.
  scaler_.reset(sws_getContext(input.size.width, input.size.height, input.format, unturned_->width,
                               unturned_->height, AV_PIX_FMT_RGB24, SWS_BILINEAR, nullptr, nullptr,
                               nullptr));
  if (!scaler_) {
    fail("{}: frames of {}x{} {} cannot be converted to RGB", name_, input.size.width,
         input.size.height, av_get_pix_fmt_name(input.format));
  }
  // Without a tag, the range is the one that the pixel format implies.
  std::int64_t full_range = input.range == AVCOL_RANGE_JPEG ? 1 : 0;
  if (input.range == AVCOL_RANGE_UNSPECIFIED) {
    av_opt_get_int(scaler_.get(), "src_range", 0, &full_range);
  }
  constexpr int kUnchanged = 1 << 16;  // 1.0 in 16.16 fixed point.
  const int* matrix = sws_getCoefficients(input.matrix);
  sws_setColorspaceDetails(scaler_.get(), matrix, static_cast<int>(full_range), matrix,
                           /*dstRange=*/1, /*brightness=*/0, /*contrast=*/kUnchanged,
                           /*saturation=*/kUnchanged);
  input_ = input;
}

}  // namespace stillframe
