#pragma once

#include <cstdint>

#include "base/digest.h"
#include "engine/prompt/pruning.h"
#include "media/probe.h"

namespace stillframe {

/// All that a prompt needs of an image or video once it has been encoded and pruned. It holds
/// nothing of the request that made it, so any other may use it.
struct EncodedItem {
  Digest key;
  MediaInfo info;  ///< As decoding found it. Its warnings lack the item's name.
  KeptTokens kept;

  std::int64_t bytes() const {
    constexpr std::int64_t kBookkeeping = 1024;
    return kBookkeeping + sizeof(double) * info.frame_times.size() +
           sizeof(int) * kept.indices.size() + sizeof(float) * kept.embeddings.size();
  }
};

}  // namespace stillframe
