#include "media/video/colour_tags.h"

namespace stillframe {

ColourTags::ColourTags(const AVStream& stream)
    : primaries_(stream.codecpar->color_primaries),
      transfer_(stream.codecpar->color_trc),
      matrix_(stream.codecpar->color_space),
      is_full_range_(stream.codecpar->color_range == AVCOL_RANGE_JPEG),
      // VP8 cannot signal a matrix, and its decoder always reports BT.601.
      codec_states_matrix_(stream.codecpar->codec_id != AV_CODEC_ID_VP8) {}

void ColourTags::complete(AVFrame& frame) const {
  // ProRes writes 0 for "unknown".
  if (frame.color_primaries == AVCOL_PRI_UNSPECIFIED ||
      frame.color_primaries == AVCOL_PRI_RESERVED0) {
    frame.color_primaries = primaries_;
  }
  if (frame.color_trc == AVCOL_TRC_UNSPECIFIED || frame.color_trc == AVCOL_TRC_RESERVED0) {
    frame.color_trc = transfer_;
  }
  if (codec_states_matrix_ && frame.colorspace != AVCOL_SPC_UNSPECIFIED) return;
  if (matrix_ != AVCOL_SPC_UNSPECIFIED) frame.colorspace = matrix_;
  // Decoders report limited range for a bitstream with no colour description, so the container's
  // range wins.
  if (is_full_range_) frame.color_range = AVCOL_RANGE_JPEG;
}

}  // namespace stillframe
