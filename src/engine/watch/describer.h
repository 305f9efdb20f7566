#pragma once

#include <span>
#include <stop_token>
#include <string>

#include "engine/runner.h"
#include "engine/watch/event_frames.h"

namespace stillframe {

/// Has the model describe an event. That is a request like any other, about a video of its frames.
class Describer {
 public:
  /// Refuses a prompt that is too long or a schema that is not valid, before any event needs it.
  Describer(Runner& runner, std::string prompt, SamplingOptions sampling, RequestOptions options);

  std::string describe(std::span<const TimedPicture> frames) const;

 private:
  PromptPlan plan_for(std::shared_ptr<const MediaSource> video) const;

  Runner& runner_;
  std::string prompt_;
  SamplingOptions sampling_;
  RequestOptions options_;
};

}  // namespace stillframe
