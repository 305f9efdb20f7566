#include "stillframe/engine.h"

#include "engine/answer.h"
#include "engine/costs.h"
#include "engine/device.h"
#include "engine/runner.h"

namespace stillframe {

Engine::Engine(const Processor& processor, const EngineOptions& options)
    : runner_(std::make_unique<Runner>(processor.model_, options)) {}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Estimate Engine::estimate(const Prompt& prompt, const EngineOptions& options) {
  const PromptPlan& plan = *prompt.plan_;
  const auto platform = open_device(options);
  plan_memory(*plan.model, *platform, options);  // For its refusal.
  return {estimate_first_token(plan, *platform), plan.media_remedies()};
}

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
