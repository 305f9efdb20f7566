#include "engine/watch/describer.h"

#include "engine/answer/complete.h"
#include "engine/memory/watch_needs.h"
#include "media/pixel_media.h"
#include "options/checks.h"

namespace stillframe {
namespace {

constexpr const char* kName = "the event";

}  // namespace

Describer::Describer(Runner& runner, std::string prompt, SamplingOptions sampling,
                     RequestOptions options)
    : runner_(runner),
      prompt_(std::move(prompt)),
      sampling_(std::move(sampling)),
      options_(std::move(options)) {
  options::check(sampling_, runner.vocabulary());
  MediaInfo video{.kind = MediaKind::kVideo,
                  .size = {1024, 576},
                  .duration = kFramesToDescribe,
                  .is_sampled = true};
  for (int second = 0; second < kFramesToDescribe; ++second) video.frame_times.push_back(second);
  const PromptPlan plan = plan_for(absent_media(kName, video));
  plan.require_room(runner.memory().kv_tokens());
  runner.model()->grammars.compile(plan.syntax_with(sampling_));
}

std::string Describer::describe(std::span<const TimedPicture> frames) const {
  const auto pixels = std::make_shared<std::vector<std::uint8_t>>();
  std::vector<double> times;
  for (const auto& [time, image] : frames) {
    pixels->insert(pixels->end(), image->rgb.begin(), image->rgb.end());
    times.push_back(time - frames.front().time);
  }
  const double duration = times.back() + 1;
  std::vector<PromptPlan> plans;
  plans.push_back(plan_for(media_of_pixels(kName, {.bytes = {pixels, pixels->data()},
                                                   .size = frames.front().image->size,
                                                   .channels = kPixelBytes,
                                                   .times = std::move(times),
                                                   .duration = duration})));
  const Completion answer = complete(runner_, std::move(plans), sampling_, 1, options_).front();
  // Half of a JSON object must not pass for an answer.
  if (answer.finish_reason == FinishReason::kLength && !sampling_.structured_outputs.empty()) {
    fail({.cause = "it was cut short", .remedies = {{"raise", "max_tokens"}}});
  }
  return answer.text.substr(std::min(answer.text.find_first_not_of(" \n"), answer.text.size()));
}

PromptPlan Describer::plan_for(std::shared_ptr<const MediaSource> video) const {
  return {runner_.model(),
          {.messages = {{"user", {media_of(std::move(video)), prompt_}}},
           .template_arguments = {{"enable_thinking", false}},
           .media = watched_image_options(),
           .sampling = sampling_}};
}

}  // namespace stillframe
