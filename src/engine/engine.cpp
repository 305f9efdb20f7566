#include "stillframe/engine.h"

#include "engine/answer/complete.h"
#include "engine/device.h"
#include "engine/estimate.h"
#include "engine/memory/admission.h"
#include "engine/stream_state.h"
#include "engine/watch/watch_state.h"

namespace stillframe {

Engine::Engine(const Processor& processor, const EngineOptions& options)
    : runner_(std::make_shared<Runner>(processor.model_, options,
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

Stream Engine::submit(Request request) {
  auto job = [runner = runner_, request = std::move(request)](const std::stop_token& stop,
                                                              const ProgressCallback& on_progress,
                                                              const StepCallback& on_step) mutable {
    if (request.n < 1) fail_option("n", "must be at least 1, not {}", request.n);
    if (!std::holds_alternative<std::monostate>(request.prompt) && !request.messages.empty()) {
      fail("a request has either messages or a prompt, and this has both");
    }
    const auto* prepared = std::get_if<Prompt>(&request.prompt);
    std::vector<PromptPlan> plans;
    plans.push_back(prepared ? *prepared->plan_ : PromptPlan(runner->model(), request, stop));
    drop_prompt(request);
    const RequestOptions options{.priority = request.priority,
                                 .cache_salt = request.cache_salt,
                                 .stop = stop,
                                 .on_progress = on_progress};
    return complete(*runner, std::move(plans), request.sampling, request.n, options, on_step);
  };
  return Stream(std::make_unique<StreamState>(std::move(job)));
}

Completion Engine::generate(const Prompt& prompt, const SamplingOptions& sampling,
                            const GenerationCallbacks& callbacks) {
  Stream stream = submit({.prompt = prompt, .sampling = sampling});
  while (const std::optional<Delta> delta = stream.next(callbacks.on_progress)) {
    if (callbacks.on_text && !delta->text.empty()) callbacks.on_text(delta->text);
  }
  return stream.result().front();
}

Watch Engine::watch(WatchRequest request) {
  auto job = [runner = runner_, request = std::move(request)](const WatchControl& control) {
    run_watch(*runner, feed_source_of(request), request.options, control);
  };
  return Watch(std::make_unique<WatchState>(std::move(job)));
}

}  // namespace stillframe
