#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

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
  std::string device = "auto";  ///< "cpu", or "reference" for plain loops in float32.
  Quantization quantization = Quantization::kInt8;
  LoadFormat load_format = LoadFormat::kAuto;
  std::optional<int> threads{};      ///< By default, the cores that this process may use.
  int max_num_batched_tokens = 512;  ///< Rows to a step of the decoder. Never a reason to refuse.
};

struct Estimate {
  Timings::Duration first_token;  ///< Rough.
  std::string remedies;           ///< The flags that would shorten it, if any.
};

/// Either may be empty. An exception from one ends the request and passes to the caller.
struct GenerationCallbacks {
  std::function<void(std::string_view)> on_text{};  ///< The answer as it grows, in valid UTF-8.
  ProgressCallback on_progress{};
};

/// A model with its weights loaded. One thread may use it at a time.
class Engine {
 public:
  /// Refuses a model that cannot fit in memory before downloading its weights.
  explicit Engine(const Processor& processor, const EngineOptions& options = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// Takes a moment to time this machine, and needs no weights. Refuses a model that cannot fit.
  static Estimate estimate(const Prompt& prompt, const EngineOptions& options = {});

  /// Where and in what precision it runs: "cpu (int8, avx2, 8 threads)".
  std::string device() const;

  /// `prompt` comes from the processor that this engine was made with.
  Completion generate(const Prompt& prompt, const SamplingOptions& sampling = {},
                      const GenerationCallbacks& callbacks = {});

 private:
  std::unique_ptr<Runner> runner_;
};

}  // namespace stillframe
