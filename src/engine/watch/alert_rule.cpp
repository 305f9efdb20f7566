#include "engine/watch/alert_rule.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/watch/frame_questions.h"

namespace stillframe {
namespace {

/// Each of SmolVLM2's two small sizes heeds one of these sentences, and does badly without it.
constexpr const char* kInstruction = "\nAnswer the question using a single word or phrase.\nAnswer yes or no.";

constexpr std::array kDecoys{"Is there a giraffe?", "Is there a piano?", "Is there a pizza?"};

// Leads are in log-odds. The weights are below 1, since what they weigh is a noisy estimate.
constexpr double kDecoyWeight = 0.75;
constexpr double kBackgroundWeight = 0.5;
constexpr double kLowestBackground = -0.5;
constexpr double kHighestBackground = 1;
/// With each no, so that a low lead at night does not lower the bar for ever.
constexpr double kBackgroundRise = 0.02;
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

AlertRule::AlertRule(std::vector<double> on_blank)
    : on_blank_(std::move(on_blank)), backgrounds_(on_blank_.size() - kDecoys.size(), kHighestBackground) {}

AlertRule AlertRule::calibrate(Runner& runner, std::span<const std::string> questions,
                               const std::stop_token& stop) {
  FrameQuestions asking(runner, {512, 512}, prompts_for(questions), stop);
  Image grey = black_image(asking.shape().pixels);
  std::ranges::fill(grey.rgb, 128);
  return AlertRule(asking.ask(std::move(grey)));
}

std::vector<double> AlertRule::probabilities(std::span<const double> log_odds) {
  const double blank_level = decoy_level(on_blank_);
  const double lean_of_picture = decoy_level(log_odds) - blank_level;
  // A model's own "no" is overruled only if it is a faint one. A model that denies the decoys firmly
  // would give even a clear "no" a lead over them, and so it is not overruled at all.
  const double benefit_of_doubt = std::clamp(blank_level + 6, 0.0, 4.0);

  std::vector<double> probabilities;
  for (std::size_t i = 0; i < backgrounds_.size(); ++i) {
    const double lead = log_odds[i] - on_blank_[i] - kDecoyWeight * lean_of_picture;
    double& background = backgrounds_[i];
    background = std::clamp(lead, kLowestBackground, background);
    const double margin = std::min(lead - kBackgroundWeight * background - kLeastLead,
                                   log_odds[i] + benefit_of_doubt);
    if (margin < 0) background = std::min(background + kBackgroundRise, kHighestBackground);
    probabilities.push_back(1 / (1 + std::exp(-kSteepness * margin)));
  }
  return probabilities;
}

}  // namespace stillframe
