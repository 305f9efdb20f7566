#pragma once

#include <memory>
#include <optional>

#include "engine/encoder.h"
#include "engine/memory_plan.h"
#include "engine/prompt_plan.h"
#include "engine/step_loop.h"

namespace stillframe {

/// A loaded model. Takes a prompt through decoding, encoding, pruning, prefill and generation, and
/// leaves the choice of each token to its caller.
class Runner {
 public:
  Runner(std::shared_ptr<const Model> model, const EngineOptions& options);

  const Model& model() const { return *model_; }
  const Platform& platform() const { return *platform_; }

  /// The result lacks what only the caller knows: text, tokens and the reason for finishing.
  Completion run(PromptPlan plan, std::optional<int> max_tokens, const ChooseToken& choose,
                 const ProgressCallback& on_progress = {});

 private:
  void admit(const PromptPlan& plan) const;
  std::vector<Slices> decode(PromptPlan& plan, const ProgressCallback& on_progress) const;
  /// Returns [the item's tokens, the decoder's row width].
  std::vector<float> encode(const MediaItem& item, Slices slices,
                            const ProgressCallback& on_progress);
  Rows make_rows(PromptPlan& plan, const ProgressCallback& on_progress, Completion& result);
  void generate(Generation generation, Completion& result);

  std::shared_ptr<const Model> model_;
  int threads_;
  std::unique_ptr<Platform> platform_;
  MemoryPlan memory_;
  Network network_;
  Encoder encoder_;
  StepLoop loop_;
};

}  // namespace stillframe
