#pragma once

#include "media/video/ffmpeg.h"

namespace stillframe {

/// The container's colour description for a stream. It is saved here because most decoders
/// overwrite it with the bitstream's, even when that is "unspecified".
class ColourTags {
 public:
  ColourTags() = default;
  /// Must be called before any of the stream is decoded.
  explicit ColourTags(const AVStream& stream);

  /// Fills in the colour properties that the bitstream left unspecified.
  void complete(AVFrame& frame) const;

 private:
  AVColorPrimaries primaries_ = AVCOL_PRI_UNSPECIFIED;
  AVColorTransferCharacteristic transfer_ = AVCOL_TRC_UNSPECIFIED;
  AVColorSpace matrix_ = AVCOL_SPC_UNSPECIFIED;
  bool is_full_range_ = false;
  bool codec_states_matrix_ = true;
};

}  // namespace stillframe
