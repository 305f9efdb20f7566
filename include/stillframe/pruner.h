#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stillframe/media.h"

namespace stillframe {

/// The tokens of one image or video. A group is a frame, a pair of frames, a tile or a whole image.
/// Token (group, row, column) has the index (group * rows + row) * columns + column.
struct TokenGrid {
  int groups = 0;
  int rows = 0;
  int columns = 0;

  int group_size() const { return rows * columns; }
  int size() const { return groups * group_size(); }
};

/// What is known of an image or video before it is encoded.
struct PruneTask {
  TokenGrid grid;
  double rate = 0;  ///< The share of tokens to drop, in [0, 1).
  std::uint64_t seed =
      0;  ///< A hash of the pixels. It is not yet set in the first call to `count`.
  /// For each token, whether it counts as changed: what the `changed` pruner keeps. Empty unless
  /// the pruner's traits ask for it and the video has been decoded.
  std::vector<bool> changed{};
};

struct Embeddings {
  std::span<const float> values;  ///< [tokens, width]
  int width = 0;

  std::span<const float> operator[](std::size_t token) const {
    return values.subspan(token * width, width);
  }
};

struct Selection {
  std::vector<int> kept;        ///< Token indices, ascending.
  std::vector<float> merged{};  ///< Empty, or a new value for each kept token: [kept, width]
};

struct PrunerTraits {
  bool images = true;  ///< Whether it can prune images.
  bool videos = true;
  bool needs_rate = true;      ///< If true, the pruner is skipped at a rate of 0.
  bool needs_changes = false;  ///< Whether it reads `PruneTask::changed`.
};

/// Chooses the tokens of an image or video that reach the decoder. The engine takes care of
/// positions and of the text around them, so one pruner serves every model. Any thread may call it.
class Pruner {
 public:
  virtual ~Pruner() = default;

  virtual PrunerTraits traits() const { return {}; }

  /// Exactly how many tokens `select` will keep, if that is known yet. It lets a prompt that is too
  /// long be refused before any encoding.
  virtual std::optional<int> count(const PruneTask& /*task*/) const { return std::nullopt; }

  virtual Selection select(const PruneTask& task, const Embeddings& embeddings) const = 0;
};

/// Makes `name` a pruning method, in place of any earlier one of that name.
void register_pruner(const std::string& name, std::shared_ptr<const Pruner> pruner);

/// Registers the pruner in a library (see plugin.h) under the file's stem, and returns that name.
std::string register_pruner_plugin(const std::filesystem::path& file);

}  // namespace stillframe
