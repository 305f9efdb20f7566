#include "engine/watch/alert_rule.h"

#include <gtest/gtest.h>

namespace stillframe {
namespace {

/// The log-odds of one question and of the decoys.
std::vector<double> answers(double question, double decoys) { return {question, decoys, decoys, decoys}; }

double probability(AlertRule& rule, const std::vector<double>& log_odds) {
  return rule.probabilities(log_odds).front();
}

TEST(AlertRule, AModelsLeanToYesOrNoChangesNothing) {
  for (const double lean : {-2.0, 0.0, 2.0}) {
    AlertRule rule(answers(lean, lean));
    EXPECT_GT(probability(rule, answers(lean + 2.5, lean)), 0.8);  // From the very first frame.
    EXPECT_LT(probability(rule, answers(lean + 0.5, lean)), 0.2);
  }
}

TEST(AlertRule, APictureOrAWordingThatRaisesEveryAnswerRaisesNoAlert) {
  AlertRule plain(answers(0, 0));
  EXPECT_LT(probability(plain, answers(2.5, 2.5)), 0.2);
  AlertRule leading(answers(2.5, 0));
  EXPECT_LT(probability(leading, answers(2.5, 0)), 0.2);
}

TEST(AlertRule, ADecoyThatIsReallyThereHidesNothing) {
  AlertRule rule(answers(0, 0));
  EXPECT_GT(probability(rule, {2.5, 0, 9, 0}), 0.8);
}

TEST(AlertRule, AFaintYesCountsAgainstALowBackgroundUntilThatIsForgotten) {
  AlertRule rule(answers(0, 0));
  EXPECT_LT(probability(rule, answers(1.3, 0)), 0.5);
  probability(rule, answers(-1, 0));
  for (int frame = 0; frame < 500; ++frame) EXPECT_GT(probability(rule, answers(1.3, 0)), 0.5);
  for (int frame = 0; frame < 500; ++frame) probability(rule, answers(0.8, 0));
  EXPECT_LT(probability(rule, answers(1.3, 0)), 0.5);
}

TEST(AlertRule, AModelThatIsSureOfItselfIsNotOverruled) {
  AlertRule rule(answers(-7, -7));
  EXPECT_LT(probability(rule, answers(-1, -10)), 0.2);
  EXPECT_GT(probability(rule, answers(1, -10)), 0.8);
}

}  // namespace
}  // namespace stillframe
