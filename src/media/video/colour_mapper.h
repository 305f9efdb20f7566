#pragma once

#include <optional>
#include <string>

#include "media/video/ffmpeg.h"
#include "media/video/filter_graph.h"

namespace stillframe {

/// What light a video's red, green and blue stand for.
struct Light {
  AVColorPrimaries primaries = AVCOL_PRI_UNSPECIFIED;
  AVColorTransferCharacteristic transfer = AVCOL_TRC_UNSPECIFIED;

  bool operator==(const Light&) const = default;

  bool is_hdr() const {
    return transfer == AVCOL_TRC_SMPTE2084 || transfer == AVCOL_TRC_ARIB_STD_B67;
  }
  /// Linear or logarithmic. Every other curve but HDR's is near enough to a screen's own.
  bool lacks_gamma() const {
    return transfer == AVCOL_TRC_LINEAR || transfer == AVCOL_TRC_LOG ||
           transfer == AVCOL_TRC_LOG_SQRT;
  }
  /// The primaries of standard-definition television are near enough to BT.709's to be left alone.
  bool is_wide() const {
    return primaries == AVCOL_PRI_BT2020 || primaries == AVCOL_PRI_SMPTE431 ||
           primaries == AVCOL_PRI_SMPTE432;
  }
};

/// Brings HDR and wide-gamut pictures to what an ordinary screen shows.
class ColourMapper {
 public:
  /// `name` is what errors call the video.
  ColourMapper(std::string name, Light light, int threads);

  /// From planar RGB of 16 bits to packed RGB of 8, both with alpha or both without. Every call
  /// has the same size and formats.
  void map(const AVFrame& from, AVFrame& to);

 private:
  std::string filters(AVPixelFormat result) const;

  std::string name_;
  Light light_;
  int threads_;
  std::optional<FilterGraph> graph_;
};

}  // namespace stillframe
