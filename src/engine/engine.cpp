#include "stillframe/engine.h"

#include "engine/answer.h"
#include "engine/runner.h"

namespace stillframe {

Engine::Engine(const Processor& processor, const EngineOptions& options)
    : runner_(std::make_unique<Runner>(processor.model_, options)) {}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

std::string Engine::device() const { return runner_->platform().description(); }

Completion Engine::generate(const Prompt& prompt, const SamplingOptions& sampling,
                            const GenerationCallbacks& callbacks) {
  Answer answer(runner_->model(), sampling, callbacks.on_text);
  Completion completion = runner_->run(
      *prompt.plan_, sampling.max_tokens,
      [&](std::span<const float> logits) { return answer.extend(logits); }, callbacks.on_progress);
  std::move(answer).finish(completion);
  return completion;
}

}  // namespace stillframe
