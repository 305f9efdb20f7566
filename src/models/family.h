#pragma once

// The way into models/. Each architecture has a folder, in which a `Family` plays the parts of
// transformers' config, processor and model classes. registry.cpp picks one by `model_type`.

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

/// How the tokens of an image or video get their position ids.
enum class PositionScheme {
  kSequential,  ///< A token's position is its index in the prompt, after pruning.
  kMRope,       ///< M-RoPE: a token's position is (time, row, column), unchanged by pruning.
};

/// Everything that is specific to one architecture. It is built from the config files alone, so
/// requests can be laid out and checked without loading any weights.
class Family {
 public:
  virtual ~Family() = default;

  /// The longest sequence that the model was made for, in tokens.
  virtual int context_length() const = 0;
  virtual PositionScheme position_scheme() const = 0;

  /// Whether the chat template handles parts of type "video". One that does not would drop the
  /// video, so it is given the video's placeholder as a text part instead.
  virtual bool template_supports_video() const { return true; }
  /// Whether a JSON schema in the prompt helps. A small model copies from it instead of looking at
  /// the picture, so it is told only the keys and their descriptions.
  virtual bool reads_schemas() const { return true; }
  /// The placeholder that the chat template writes for an image or video, such as "<image>".
  virtual std::string_view placeholder(MediaKind kind) const = 0;
  /// The text to insert for an image or video if the template takes content as a single string.
  virtual std::string placeholder_in_text(MediaKind kind) const {
    return std::string(placeholder(kind));
  }
  /// The token that is shown in place of each media embedding when a prompt is listed as token ids.
  virtual std::string_view media_token(MediaKind kind) const { return placeholder(kind); }

  /// Plans the preprocessing of one image or video from its size and frame times.
  virtual MediaLayout lay_out(const MediaInfo& media, const MediaOptions& options) const = 0;
  /// An upper bound on the extent of any layout with these options, for planning memory. If
  /// `source` is given, the bound is for media no larger than that.
  virtual MediaExtent largest(MediaKind kind, const MediaOptions& options,
                              std::optional<Size> source) const = 0;

  virtual ModelCosts costs() const = 0;

  virtual Network load(const nn::Loader& loader) const = 0;
};

/// Whether a family has this `model_type`.
bool is_supported_model_type(const std::string& model_type);

/// Opens the family that `model_type` in config.json names.
std::unique_ptr<Family> open_family(const Repository& repository);

}  // namespace stillframe
