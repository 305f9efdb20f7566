#include "engine/watch/alert_rule.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/watch/frame_questions.h"

namespace stillframe {
namespace {

/// Each of SmolVLM2's two small sizes heeds one of these sentences, and does badly without it.
constexpr const char* kInstruction = " Answer yes or no.\nGive a very brief answer.";

constexpr std::array kDecoys{"Is there a giraffe?", "Is there a piano?", "Is there a pizza?"};

// Both corrections are weighted below 1, since each is a noisy estimate. The rest is in log-odds.
constexpr double kPictureWeight = 0.75;
constexpr double kWordingWeight = 0.5;
constexpr double kLeastLead = 1.2;
constexpr double kSteepness = 2.5;

/// The median, so that it does no harm if one decoy is really there.
double decoy_level(std::span<const double> log_odds) {
  std::array<double, kDecoys.size()> decoys{};
  std::ranges::copy(log_odds.last(decoys.size()), decoys.begin());
  std::ranges::sort(decoys);
  return decoys[decoys.size() / 2];
}

}  // namespace

std::vector<std::string> AlertRule::prompts_for(std::span<const std::string> questions) {
  std::vector<std::string> prompts(questions.begin(), questions.end());
  prompts.insert(prompts.end(), kDecoys.begin(), kDecoys.end());
  for (std::string& prompt : prompts) prompt += kInstruction;
  return prompts;
}

AlertRule AlertRule::calibrate(Runner& runner, std::span<const std::string> questions,
                               const std::stop_token& stop) {
  FrameQuestions asking(runner, {512, 512}, prompts_for(questions), stop);
  Image grey = black_image(asking.shape().pixels);
  std::ranges::fill(grey.rgb, 128);
  return AlertRule(asking.ask(std::move(grey)));
}

double AlertRule::probability(std::size_t question, std::span<const double> log_odds) const {
  const double neutral = decoy_level(on_blank_);
  const double lead = log_odds[question] - neutral -
                      kPictureWeight * (decoy_level(log_odds) - neutral) -
                      kWordingWeight * (on_blank_[question] - neutral);
  // A model's own "no" is overruled only if it is a faint one. A larger model denies the decoys so
  // firmly that even a clear "no" would lead them, and so it is not overruled at all.
  const double benefit_of_doubt = std::clamp(neutral + 5, 0.0, 2.0);
  const double margin = std::min(lead - kLeastLead, log_odds[question] + benefit_of_doubt);
  return 1 / (1 + std::exp(-kSteepness * margin));
}

}  // namespace stillframe
