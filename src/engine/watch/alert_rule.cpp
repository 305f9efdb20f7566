#include "engine/watch/alert_rule.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/watch/subject.h"

namespace stillframe {
namespace {

/// Each of SmolVLM2's two small sizes heeds one of these sentences, and does badly without it.
constexpr const char* kInstruction =
    "\nAnswer the question using a single word or phrase.\nAnswer yes or no.";
constexpr const char* kCaptionPrompt = "Describe this image in one short sentence.";
constexpr std::array kDecoys{"Is there a giraffe?", "Is there a piano?", "Is there a pizza?"};

// A lead is in log-odds. The weights are below 1, since what they weigh is a noisy estimate.
constexpr double kNamingWeight = 0.75;
constexpr double kBlankNamingWeight = 0.5;
constexpr double kNamingSteepness = 1.5;

constexpr double kDecoyWeight = 0.75;
constexpr double kBackgroundWeight = 0.5;
/// The background counts only within narrow limits, since the subject may be part of it.
constexpr double kLowestBackground = -0.5;
constexpr double kHighestBackground = 1;
/// With each no, so that a low lead at night does not lower the bar for ever.
constexpr double kBackgroundRise = 0.02;
constexpr double kLeastLead = 1.2;
constexpr double kDecoySteepness = 2.5;

Probe yes_or_no(const std::string& question) { return {question + kInstruction}; }

Probe naming(const Subject& subject) {
  // After "an", the few names that start with a vowel would all be likely, so that is scored too.
  if (subject.article == "an") return {kCaptionPrompt, " an " + subject.name, "There is"};
  return {kCaptionPrompt, " " + subject.name, "There is a"};
}

}  // namespace

AlertRule::AlertRule(std::span<const std::string> questions) {
  for (const std::string& question : questions) {
    if (const std::optional<Subject> subject = subject_of(question)) {
      const std::size_t answer =
          add(yes_or_no(fmt::format("Is there {} {}?", subject->article, subject->name)));
      questions_.push_back({answer, add(naming(*subject)), 0});
      continue;
    }
    questions_.push_back({add(yes_or_no(question)), std::nullopt, kHighestBackground});
    decoys_.clear();
    for (const char* decoy : kDecoys) decoys_.push_back(add(yes_or_no(decoy)));
  }
}

void AlertRule::calibrate(Runner& runner, const std::stop_token& stop) {
  FrameQuestions asking(runner, {512, 512}, probes_, stop);
  Image grey = black_image(asking.shape().pixels);
  std::ranges::fill(grey.rgb, 128);
  calibrate(asking.ask(std::move(grey)));
}

std::vector<double> AlertRule::probabilities(std::span<const double> numbers) {
  std::vector<double> probabilities;
  for (Question& question : questions_) {
    const double log_odds =
        question.naming ? judge_by_naming(question, numbers) : judge_by_decoys(question, numbers);
    // A model's own "no" is overruled only if it is a faint one. A larger model is so sure about a
    // blank picture that even a clear "no" would have a lead, and so it is not overruled at all.
    const double benefit_of_doubt = std::clamp(on_blank_[question.answer] + 7, 0.0, 5.0);
    const double own = kDecoySteepness * (numbers[question.answer] + benefit_of_doubt);
    probabilities.push_back(1 / (1 + std::exp(-std::min(log_odds, own))));
  }
  return probabilities;
}

std::size_t AlertRule::add(Probe probe) {
  const std::size_t index = std::ranges::find(probes_, probe) - probes_.begin();
  if (index == probes_.size()) probes_.push_back(std::move(probe));
  return index;
}

// The median, so that it does no harm if one decoy is really there.
double AlertRule::decoy_level(std::span<const double> numbers) const {
  std::array<double, kDecoys.size()> levels{};
  std::ranges::transform(decoys_, levels.begin(),
                         [&](std::size_t decoy) { return numbers[decoy]; });
  std::ranges::sort(levels);
  return levels[levels.size() / 2];
}

double AlertRule::judge_by_naming(const Question& question, std::span<const double> numbers) const {
  const std::size_t name = *question.naming;
  const double lead = numbers[question.answer] - on_blank_[question.answer];
  return kNamingSteepness *
         (lead + kNamingWeight * (numbers[name] - kBlankNamingWeight * on_blank_[name]));
}

double AlertRule::judge_by_decoys(Question& question, std::span<const double> numbers) const {
  const double lead = numbers[question.answer] - on_blank_[question.answer] -
                      kDecoyWeight * (decoy_level(numbers) - decoy_level(on_blank_));
  double& background = question.background;
  background = std::clamp(lead, kLowestBackground, background);
  const double margin = lead - kBackgroundWeight * background - kLeastLead;
  if (margin < 0) background = std::min(background + kBackgroundRise, kHighestBackground);
  return kDecoySteepness * margin;
}

}  // namespace stillframe
