#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/digest.h"
#include "engine/prompt/media_embeddings.h"
#include "engine/prompt/overlay.h"
#include "media/probe.h"

namespace stillframe {

/// All that a prompt needs of an image or video once it has been encoded and pruned. It holds
/// nothing of the request that made it, so any other may use it.
struct EncodedItem {
  Digest key;
  MediaInfo info{};            ///< As decoding found it. Its warnings have no subject.
  bool was_corrected = false;  ///< Whether that differs from what its headers promised.
  int patches_changed = 0;
  int patches_with_reuse = 0;
  std::vector<int> kept{};  ///< Token indices in the item's grid, ascending.
  std::shared_ptr<MediaEmbeddings> embeddings{};
  std::int64_t embedding_bytes = 0;
  std::optional<Overlay> overlay{};

  /// What an item takes beside its embeddings and its overlay.
  static std::int64_t bookkeeping_bytes(const MediaInfo& info, std::int64_t tokens) {
    constexpr std::int64_t kFixed = 1024;
    return kFixed + sizeof(double) * info.frame_times.size() + sizeof(int) * tokens;
  }

  std::int64_t bytes() const {
    return bookkeeping_bytes(info, std::ssize(kept)) + embedding_bytes +
           (overlay ? overlay->bytes() : 0);
  }
};

}  // namespace stillframe
