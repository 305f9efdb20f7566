#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "models/family.h"
#include "models/llama/decoder.h"
#include "models/qwen/hybrid_decoder.h"
#include "models/qwen/layouts.h"
#include "models/qwen/vision_encoder.h"
#include "models/settings.h"

namespace stillframe {

std::unique_ptr<Family> open_qwen2_vl(const Repository& repository, const Config& config);
std::unique_ptr<Family> open_qwen2_5_vl(const Repository& repository, const Config& config);
std::unique_ptr<Family> open_qwen3_vl(const Repository& repository, const Config& config);
std::unique_ptr<Family> open_qwen3_5(const Repository& repository, const Config& config);

namespace qwen {

/// One generation's defaults for keys that its vision_config leaves out.
struct VisionDefaults {
  std::string_view width_key;
  int width;
  int layers;
  int patch_size;
};

/// Qwen2-VL and Qwen2.5-VL use sectioned M-RoPE: time, height and width each get one contiguous
/// range of the RoPE frequencies.
llama::DecoderConfig read_qwen2_decoder(const Config& model);
/// Qwen3-VL uses interleaved M-RoPE: the three axes alternate along the frequencies.
llama::DecoderConfig read_qwen3_decoder(const Config& model);
HybridConfig read_qwen3_5_decoder(const Config& model);

/// The base of all generations. Each adds its vision encoder and its video
/// layout.
class QwenVl : public Family {
 public:
  int context_length() const final { return decoder_.context_length; }
  PositionScheme position_scheme() const final { return PositionScheme::kMRope; }
  std::string_view placeholder(MediaKind kind) const final;
  std::string placeholder_in_text(MediaKind kind) const final;
  MediaLayout lay_out(const MediaInfo& media, const MediaOptions& options) const final;
  MediaExtent largest(MediaKind kind, const MediaOptions& options,
                      std::optional<Size> source) const final;
  ModelCosts costs() const final { return {encoder_shape().costs(), decoder_costs()}; }
  Network load(const nn::Loader& loader) const final;

 protected:
  QwenVl(const Config& model, const ProcessorSettings& settings, llama::DecoderConfig decoder,
         const VisionDefaults& defaults);

  const VisionConfig& encoder() const { return encoder_; }
  const llama::DecoderConfig& decoder() const { return decoder_; }

  virtual MediaLayout lay_out_video(const MediaInfo& video, const Scaling& scaling,
                                    FrameSampling sampling) const = 0;
  /// Whether min_pixels and max_pixels apply to a whole video, rather than to each frame.
  virtual bool frames_share_pixels() const { return false; }
  virtual StackShape encoder_shape() const = 0;
  virtual VisionLayers load_vision_encoder(const nn::Loader& visual) const = 0;
  virtual StackCosts decoder_costs() const { return decoder_.costs(); }
  virtual std::unique_ptr<Decoder> load_language_model(const nn::Loader& body,
                                                       const nn::Loader& head) const {
    return load_decoder(decoder_, body, head);
  }

 private:
  Scaling scaling_for(MediaKind kind, const MediaOptions& options) const;

  llama::DecoderConfig decoder_;
  VisionConfig encoder_;
  Scaling image_scaling_;
  Scaling video_scaling_;
  FrameSampling sampling_;
};

}  // namespace qwen
}  // namespace stillframe
