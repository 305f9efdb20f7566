#pragma once

// The two kinds of job that a request gives the compute thread. Their callbacks run on that thread,
// and an exception from one ends only its own job.

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/answer/logits.h"
#include "engine/prompt/sequence.h"
#include "scheduler/pace.h"

namespace stillframe {

class PatchCache;

using JobId = std::int64_t;

struct JobEnding {
  JobId job;
  std::exception_ptr failure;  ///< Null on success.
};

/// Runs `operations` as one step of the platform, and waits until the device has done them. Steps
/// are timed to that point, since a device's calls return early.
void run_on_device(Platform& platform, const auto& operations) {
  platform.begin_step();
  try {
    operations();
  } catch (...) {
    platform.end_step();
    throw;
  }
  platform.end_step();
  platform.synchronize();
}

struct EncodedSlice {
  Tensor embeddings;  ///< [tokens, the decoder's embedding width]. Valid only during the callback.
  std::vector<int> patches;  ///< Those that were encoded, ascending.
  Seconds time;
};

struct SliceTask {
  std::vector<Image> frames;
  /// With reuse, the patches to encode. The others come from the job's patch cache.
  std::optional<std::vector<int>> patches{};
  std::function<void(Platform&, EncodedSlice)> on_encoded;
};

/// One image or video for the vision encoder. Its slices follow as they are decoded, and the job
/// ends once it has been closed and they are all encoded.
struct Encoding {
  SliceShape shape;
  int slices;                     ///< How many to expect. It only decides the job's rank.
  std::int64_t activation_bytes;  ///< That the encoder may keep while it works on one slice.
  int priority = 0;
  /// Where to keep the patch cache, if it is to outlive the job and serve the next. Only the
  /// compute thread may touch it, even to free it.
  std::shared_ptr<PatchCache>* lasting_cache = nullptr;
};

/// Takes the logits after a sequence's newest token. Returns the next token, or none to stop.
using ChooseToken = std::function<std::optional<TokenId>(Logits)>;

/// One answer for the decoder to prefill and generate.
struct Generation {
  Sequence sequence;  ///< The prompt.
  int max_tokens;
  ChooseToken choose;
  int candidates = 1;  ///< How many of the likeliest tokens `choose` usually needs.
  /// If it is given and says no, the job sits out the step. `Worker::wake` has it asked again.
  std::function<bool()> can_choose{};
  /// Guesses the tokens that `choose` will return next, for speculative decoding. It is asked only
  /// if `can_choose` has said yes, and `choose` must then be able to follow the whole draft.
  std::function<std::span<const TokenId>()> draft{};
  /// Hears how many tokens are in the KV cache, and how long the step took. The first call comes
  /// when the job gets its pages, and counts the prefix cache's hit. One follows each chunk.
  std::function<void(int computed_tokens, Seconds)> on_prefill{};
  int priority = 0;
  bool has_live_reader = true;  ///< See `RequestOptions`.
};

}  // namespace stillframe
