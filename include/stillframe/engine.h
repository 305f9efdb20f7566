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

namespace stillframe {

class Runner;

enum class Quantization { kInt8, kNone };

enum class LoadFormat {
  kAuto,
  kDummy,  ///< Random weights of the config's shapes, for benchmarks.
};

struct EngineOptions {
  /// "cpu", "reference" for plain loops in float32, or a plugin's name.
  std::string device = "auto";
  /// A platform's library from outside the plugin folders. "auto" then means it.
  std::optional<std::filesystem::path> platform_plugin{};
  Quantization quantization = Quantization::kInt8;
  LoadFormat load_format = LoadFormat::kAuto;
  std::optional<int> threads{};      ///< By default, the cores that this process may use.
  int max_num_batched_tokens = 512;  ///< Rows to a step of the decoder. Never a reason to refuse.
  int max_num_seqs = 64;             ///< Answers that may be under way at once.
  std::optional<int> long_prefill_token_threshold{};  ///< Rows of one prompt to a step.
  bool enable_prefix_caching = true;

  /// The limit on all memory: in bytes, or else as a share of what is free. If the device has
  /// memory of its own, the bytes are the host's and the share is of all of the device's.
  std::optional<std::int64_t> max_memory{};
  double memory_utilization = 0.9;
  /// Parts of that. Each has a default that follows from the model.
  std::optional<std::int64_t> kv_cache_bytes{};
  std::optional<std::int64_t> media_bytes{};
  std::optional<std::int64_t> encoder_cache_bytes{};
};

struct Estimate {
  Timings::Duration first_token;  ///< Rough.
  std::string remedies;           ///< The options that would shorten it, if any.
};

/// Either may be empty. They run on the caller's thread. An exception from one ends the request and
/// passes to the caller.
struct GenerationCallbacks {
  std::function<void(std::string_view)> on_text{};  ///< The answer as it grows, in valid UTF-8.
  ProgressCallback on_progress{};
};

/// A model with its weights loaded. Many threads may call `generate` at once: their requests share
/// steps, and what one has encoded or computed serves the next.
class Engine {
 public:
  /// Refuses a model that cannot fit in memory before downloading its weights.
  explicit Engine(const Processor& processor, const EngineOptions& options = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// Takes a moment to time this machine, and needs no weights. Refuses what cannot fit in memory.
  static Estimate estimate(const Prompt& prompt, const EngineOptions& options = {});

  /// Where and in what precision it runs: "cpu (int8, avx2, 8 threads)".
  std::string device() const;
  /// Of the device: a plugin that was passed over, say, or an operation that runs on the host.
  const std::vector<std::string>& warnings() const;

  /// `prompt` comes from the processor that this engine was made with.
  Completion generate(const Prompt& prompt, const SamplingOptions& sampling = {},
                      const GenerationCallbacks& callbacks = {});

 private:
  std::unique_ptr<Runner> runner_;
};

}  // namespace stillframe
