#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/watch/frame_questions.h"

namespace stillframe {

/// Turns what a model says about a frame into a probability that means the same for every question.
///
/// A small model's odds of "yes" are of no use as they are: it leans to yes or to no by its size,
/// by the wording, by the picture and by what is plausible in the scene. So each number is first
/// set against the same one for a blank picture (the contextual calibration of Zhao et al., 2021).
/// Then:
///
/// - A question with a `Subject` also gets the probability that a caption would name it. Such a
/// model
///   says yes to a dog when it sees a cat, but its captions call a cat a cat.
/// - Any other is set against decoy questions about the same frame, for things that are hardly ever
///   there, and against the lowest that it has lately been in this stream.
///
/// Neither needs a view of the empty scene, so the subject may be there from the first frame.
/// docs/watch.md says how the constants were chosen.
class AlertRule {
 public:
  explicit AlertRule(std::span<const std::string> questions);

  /// What to ask about each frame.
  const std::vector<Probe>& probes() const { return probes_; }

  /// Takes the probes' numbers for a blank picture. One of these two must be called first.
  void calibrate(std::vector<double> on_blank) { on_blank_ = std::move(on_blank); }
  void calibrate(Runner& runner, const std::stop_token& stop);

  /// Takes the probes' numbers for the next frame, and returns a probability for each question.
  std::vector<double> probabilities(std::span<const double> numbers);

 private:
  /// It holds indices of probes.
  struct Question {
    std::size_t answer;
    std::optional<std::size_t> naming;
    double background;  ///< Its lowest lead, if it has no `naming`.
  };

  /// Returns its index. Two wordings of one question share their probes.
  std::size_t add(Probe probe);
  double decoy_level(std::span<const double> numbers) const;
  /// These two return the log-odds of an event.
  double judge_by_naming(const Question& question, std::span<const double> numbers) const;
  double judge_by_decoys(Question& question, std::span<const double> numbers) const;

  std::vector<Probe> probes_;
  std::vector<Question> questions_;
  std::vector<std::size_t> decoys_;  // Empty if every question has a subject.
  std::vector<double> on_blank_;
};

}  // namespace stillframe
