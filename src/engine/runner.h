#pragma once

#include <memory>
#include <optional>

#include "engine/encoder.h"
#include "engine/memory_plan.h"
#include "engine/prompt_plan.h"
#include "engine/step_loop.h"

namespace stillframe {

/// A loaded model. Takes a prompt through decoding, encoding, prefill and generation, and leaves
/// the choice of each token to its caller.
class Runner {
 public:
  Runner(std::shared_ptr<const Model> model, const EngineOptions& options);

  const Model& model() const { return *model_; }
  const Platform& platform() const { return *platform_; }

  /// The result lacks what only the caller knows: text, tokens and the reason for finishing.
  Completion run(PromptPlan plan, std::optional<int> max_tokens, const ChooseToken& choose,
                 const ProgressCallback& on_progress = {});

 private:
  using Pictures = std::vector<std::vector<Image>>;  // [item][slice]

  void admit(const PromptPlan& plan) const;
  Pictures decode(PromptPlan& plan, const ProgressCallback& on_progress) const;
  Rows encode(const PromptPlan& plan, Pictures pictures, std::vector<MediaReport>& reports,
              const ProgressCallback& on_progress);

  std::shared_ptr<const Model> model_;
  int threads_;
  std::unique_ptr<Platform> platform_;
  MemoryPlan memory_;
  Network network_;
  Encoder encoder_;
  StepLoop loop_;
};

}  // namespace stillframe
