#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/runner.h"

namespace stillframe {

/// Turns a model's log-odds of "yes" into a probability that means the same for every question.
///
/// A small model's own are of no use as they are: it leans to yes or to no by its size, by the
/// picture, by the wording and by what is plausible in the scene. So a question's *lead* is measured
/// against three things:
///
/// - Decoy questions about the same frame, for things that are hardly ever there.
/// - The same question about a blank picture (the contextual calibration of Zhao et al., 2021).
/// - The lowest lead that the question has lately had in this stream. That counts only within narrow
///   limits, since the subject may be there from the first frame.
///
/// docs/watch.md says how the constants were chosen.
class AlertRule {
 public:
  /// The prompts to ask about each frame: one for each question, and then the decoys.
  static std::vector<std::string> prompts_for(std::span<const std::string> questions);

  /// `on_blank` are the log-odds of those prompts for a blank picture.
  explicit AlertRule(std::vector<double> on_blank);
  /// Asks the model for them.
  static AlertRule calibrate(Runner& runner, std::span<const std::string> questions,
                             const std::stop_token& stop);

  /// Takes the log-odds of all the prompts for the next frame, and returns a probability for each
  /// question.
  std::vector<double> probabilities(std::span<const double> log_odds);

 private:
  std::vector<double> on_blank_;
  std::vector<double> backgrounds_;  // For each question, its lowest lead.
};

}  // namespace stillframe
