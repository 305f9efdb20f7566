#pragma once

#include <cstdint>
#include <optional>

#include "base/digest.h"
#include "engine/prompt/overlay.h"
#include "engine/prompt/pruning.h"
#include "media/probe.h"

namespace stillframe {

/// All that a prompt needs of an image or video once it has been encoded and pruned. It holds
/// nothing of the request that made it, so any other may use it.
struct EncodedItem {
  Digest key;
  MediaInfo info;  ///< As decoding found it. Its warnings have no subject.
  KeptTokens kept;
  int patches_changed = 0;
  int patches_with_reuse = 0;
  std::optional<Overlay> overlay{};

  std::int64_t bytes() const {
    constexpr std::int64_t kBookkeeping = 1024;
    return kBookkeeping + sizeof(double) * info.frame_times.size() +
           sizeof(int) * kept.indices.size() + sizeof(float) * kept.embeddings.size() +
           (overlay ? overlay->bytes() : 0);
  }
};

}  // namespace stillframe
