#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stillframe/completion.h"
#include "stillframe/processor.h"
#include "stillframe/request.h"
#include "stillframe/stream.h"
#include "stillframe/watch.h"

namespace stillframe {

class Runner;

enum class Quantization {
  kInt8,  ///< Weights that are stored in 4 bits stay so, and the others are rounded to 8.
  kNone,  ///< All weights are float32, however they are stored.
  kInt4,  ///< As kInt8, but the decoder's layers are rounded to 4 bits.
};

enum class LoadFormat {
  kAuto,
  kDummy,  ///< Random weights of the config's shapes, for benchmarks.
};

struct EngineOptions {
  /// "cpu", "reference" for plain loops in float32, or a plugin's name.
  std::string device = "auto";
  /// A platform plugin from outside the plugin folders. The device "auto" then selects it.
  std::optional<std::filesystem::path> platform_plugin{};
  Quantization quantization = Quantization::kInt8;
  LoadFormat load_format = LoadFormat::kAuto;
  std::optional<int> threads{};  ///< By default, one for each core that this process may use.
  /// The most tokens computed in one step. A longer prompt is split over several steps (chunked
  /// prefill). By default 512, or 2048 on a device with memory of its own.
  std::optional<int> max_num_batched_tokens{};
  int max_num_seqs = 64;  ///< The most answers that are generated at once.
  /// The most tokens of any one prompt in a step.
  std::optional<int> long_prefill_token_threshold{};
  bool enable_prefix_caching = true;
  /// Checks guesses at the next tokens within a step: text that a grammar forces, or that repeats
  /// the prompt. It changes no answer, beyond rounding on a GPU.
  bool speculative_decoding = true;

  /// The limit on the host's memory, in bytes.
  std::optional<std::int64_t> max_memory{};
  /// The share of a GPU's whole memory to use. On the CPU it is a share of the free RAM, and
  /// applies unless `max_memory` is set.
  double memory_utilization = 0.9;
  /// Parts of the memory limit: the KV cache, media that is being worked on, and encoded media that
  /// is kept for later requests. Their defaults follow from the model.
  std::optional<std::int64_t> kv_cache_bytes{};
  std::optional<std::int64_t> media_bytes{};
  std::optional<std::int64_t> encoder_cache_bytes{};
  std::optional<std::int64_t> watch_bytes{};  ///< Likewise, for all watches together.
};

struct Estimate {
  Timings::Duration first_token;  ///< A rough time to the first token.
  std::string remedies;           ///< The options that would shorten it, if any.
};

/// Either callback may be empty. They run on the caller's thread, and an exception from one cancels
/// the request and passes to the caller.
struct GenerationCallbacks {
  std::function<void(std::string_view)> on_text{};  ///< Takes each new piece, in valid UTF-8.
  ProgressCallback on_progress{};
};

/// A model with its weights loaded. Any number of threads may use it at once. Their requests share
/// the decoder's steps (continuous batching), the encoder cache and the prefix cache.
class Engine {
 public:
  /// Refuses a model that cannot fit in memory before downloading its weights.
  explicit Engine(const Processor& processor, const EngineOptions& options = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// Predicts the time to the first token from a short benchmark of this machine, without the
  /// weights. Refuses a prompt that cannot fit in memory.
  static Estimate estimate(const Prompt& prompt, const EngineOptions& options = {});

  /// Where and in what precision it runs: "cpu (int8, avx2, 8 threads)".
  std::string device() const;
  /// Warnings about the device, such as a plugin that was skipped or an operation that falls back
  /// to the CPU.
  const std::vector<std::string>& warnings() const;

  /// Starts a request and returns at once. If the request is refused, reading the stream throws.
  [[nodiscard]] Stream submit(Request request);

  /// Submits a prompt and reads its stream to the end. `prompt` must come from the processor that
  /// this engine was made with.
  Completion generate(const Prompt& prompt, const SamplingOptions& sampling = {},
                      const GenerationCallbacks& callbacks = {});

  /// Starts to watch a recording or a camera, and returns at once. If the request is refused,
  /// reading the watch throws. Any number may run beside other requests, as long as `watch_bytes`
  /// has room for them.
  [[nodiscard]] Watch watch(WatchRequest request);

 private:
  std::shared_ptr<Runner> runner_;
};

}  // namespace stillframe
