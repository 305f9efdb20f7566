#pragma once

#include "media/video/ffmpeg.h"

namespace stillframe {

/// The colour that a container states for a stream. Most decoders replace it with the codec's own,
/// even where that is "unspecified".
class ColourTags {
 public:
  ColourTags() = default;
  /// Must be given the stream before anything of it has been decoded.
  explicit ColourTags(const AVStream& stream);

  /// Gives a decoded frame the tags that its codec left out.
  void complete(AVFrame& frame) const;

 private:
  AVColorPrimaries primaries_ = AVCOL_PRI_UNSPECIFIED;
  AVColorTransferCharacteristic transfer_ = AVCOL_TRC_UNSPECIFIED;
  AVColorSpace matrix_ = AVCOL_SPC_UNSPECIFIED;
  bool is_full_range_ = false;
  bool codec_states_matrix_ = true;
};

}  // namespace stillframe
