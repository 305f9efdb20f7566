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
/// picture and by the wording. So they are calibrated twice. Decoy questions about the same frame,
/// for things that are hardly ever there, measure the lean that the picture causes. The answers
/// about a blank picture measure that of the wording (the contextual calibration of Zhao et al.,
/// 2021). Neither needs a view of the empty scene, so the subject may be there from the first
/// frame. docs/watch.md says how the constants were chosen.
class AlertRule {
 public:
  /// The prompts to ask about each frame: one for each question, and then the decoys.
  static std::vector<std::string> prompts_for(std::span<const std::string> questions);

  /// `on_blank` are the log-odds of those prompts for a blank picture.
  explicit AlertRule(std::vector<double> on_blank) : on_blank_(std::move(on_blank)) {}
  /// Asks the model for them.
  static AlertRule calibrate(Runner& runner, std::span<const std::string> questions,
                             const std::stop_token& stop);

  /// `log_odds` are those of all the prompts, for one frame.
  double probability(std::size_t question, std::span<const double> log_odds) const;

 private:
  std::vector<double> on_blank_;
};

}  // namespace stillframe
