#include "stillframe/engine.h"

#include "engine/answer/complete.h"
#include "engine/device.h"
#include "engine/estimate.h"
#include "engine/memory/admission.h"

namespace stillframe {

Engine::Engine(const Processor& processor, const EngineOptions& options)
    : runner_(std::make_unique<Runner>(processor.model_, options,
                                       plan_memory(*processor.model_, options))) {}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Estimate Engine::estimate(const Prompt& prompt, const EngineOptions& options) {
  const PromptPlan& plan = *prompt.plan_;
  admit(plan, plan_memory(*plan.model, options));
  return {estimate_first_token(plan, *open_device(options)),
          text_of(plan.media_remedies(), plan.model->spelling)};
}

std::string Engine::device() const { return runner_->device(); }

const std::vector<std::string>& Engine::warnings() const { return runner_->memory().warnings; }

Completion Engine::generate(const Prompt& prompt, const SamplingOptions& sampling,
                            const GenerationCallbacks& callbacks) {
  const auto on_step = [&](int /*choice*/, const AnswerStep& step, const Completion& /*so_far*/) {
    if (callbacks.on_text && !step.text.empty()) callbacks.on_text(step.text);
  };
  return complete(*runner_, {*prompt.plan_}, sampling, 1, {.on_progress = callbacks.on_progress},
                  on_step)
      .front();
}

}  // namespace stillframe
