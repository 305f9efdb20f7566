#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "checkpoint/config.h"
#include "checkpoint/repository.h"
#include "media/probe.h"
#include "models/costs.h"
#include "models/layout.h"
#include "models/network.h"
#include "nn/loader.h"
#include "stillframe/media.h"

namespace stillframe {

enum class PositionScheme {
  kRowIndex,  ///< A row's position is its index in the prompt, after pruning.
  kGrid,      ///< M-RoPE: a token has its place in time and in the picture, pruned or not.
};

/// All that is particular to one architecture, set up from a model's small files.
class Family {
 public:
  virtual ~Family() = default;

  /// The most tokens that the model was made for.
  virtual int context_length() const = 0;
  virtual PositionScheme position_scheme() const = 0;

  /// A chat template without a branch for video would drop one, so it is given the placeholder.
  virtual bool template_knows_video() const { return true; }
  /// What the template writes for an image or video.
  virtual std::string_view placeholder(MediaKind kind) const = 0;
  /// What stands for it in a message whose content is one string.
  virtual std::string placeholder_in_text(MediaKind kind) const {
    return std::string(placeholder(kind));
  }
  /// The token that stands for each of its rows, where a prompt is shown as tokens.
  virtual std::string_view media_token(MediaKind kind) const { return placeholder(kind); }

  virtual MediaLayout lay_out(const MediaInfo& media, const MediaOptions& options) const = 0;
  /// A bound on the extent of any layout with these options, of media no larger than `source`.
  virtual MediaExtent largest(MediaKind kind, const MediaOptions& options,
                              std::optional<Size> source) const = 0;

  virtual ModelCosts costs() const = 0;

  virtual Network load(const nn::Loader& loader) const = 0;
};

/// The family that the model's config.json names.
std::unique_ptr<Family> open_family(const Repository& repository);

}  // namespace stillframe
