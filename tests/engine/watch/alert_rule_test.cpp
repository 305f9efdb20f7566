#include "engine/watch/alert_rule.h"

#include <gmock/gmock.h>

#include "engine/watch/subject.h"

namespace stillframe {
namespace {

/// The log-odds of one question and of the decoys.
std::vector<double> answers(double question, double decoys) {
  return {question, decoys, decoys, decoys};
}

AlertRule rule_for(const std::string& question, std::vector<double> on_blank) {
  AlertRule rule({&question, 1});
  EXPECT_EQ(rule.probes().size(), on_blank.size());
  rule.calibrate(std::move(on_blank));
  return rule;
}

AlertRule decoy_rule(std::vector<double> on_blank) {
  return rule_for("Is the door open?", std::move(on_blank));
}

double probability(AlertRule& rule, const std::vector<double>& numbers) {
  return rule.probabilities(numbers).front();
}

TEST(Subject, IsFoundInEachWayToAskWhetherAThingIsThere) {
  for (const char* question :
       {"Is there a red car?", "  is THERE a  red car ", "Do you see a red car?",
        "Can you see a red car in this image?", "Is a red car visible in the video?"}) {
    EXPECT_EQ(subject_of(question), (Subject{"a", "red car"})) << question;
  }
  EXPECT_EQ(subject_of("Is anybody there?"), (Subject{"a", "person"}));
  EXPECT_EQ(subject_of("Is there an ambulance?"), (Subject{"an", "ambulance"}));
  EXPECT_EQ(subject_of("Is there a cup of coffee?"), (Subject{"a", "cup of coffee"}));
  EXPECT_EQ(subject_of("Is there a building?"), (Subject{"a", "building"}));
}

TEST(Subject, IsNotFoundInAQuestionThatAsksForMore) {
  for (const char* question :
       {"Is there a car in the driveway?", "Is there a car outside?", "Is there a person running?",
        "Is there a car parked?", "Is there a cat or dog?", "Is a door open?", "Is someone asleep?",
        "Is there no car?", "Is there smoke?", "Is there a car? Or a bus?", "Is there a?", "?", "",
        "Gibt es ein Auto?", "Is there a <image>?"}) {
    EXPECT_EQ(subject_of(question), std::nullopt) << question;
  }
}

TEST(AlertRule, TwoWordingsOfOneQuestionAreAskedOnce) {
  const std::vector<std::string> questions{"Is there a person?", "Can you see anyone?"};
  AlertRule rule(questions);
  ASSERT_EQ(rule.probes().size(), 2);
  rule.calibrate({-1, -3});
  EXPECT_THAT(rule.probabilities(std::vector{0.0, -1.0}), testing::Each(testing::Gt(0.8)));
}

TEST(AlertRule, AYesForAThingThatNoCaptionWouldNameRaisesNoAlert) {
  AlertRule rule = rule_for("Is there a dog?", {-1.5, -7});
  EXPECT_GT(probability(rule, {0.5, -2.5}), 0.9);
  EXPECT_LT(probability(rule, {0.5, -8}), 0.2);
}

TEST(AlertRule, AModelsLeanToYesOrNoChangesNothing) {
  for (const double lean : {-2.0, 0.0, 2.0}) {
    AlertRule rule = decoy_rule(answers(lean, lean));
    EXPECT_GT(probability(rule, answers(lean + 2.5, lean)), 0.8);  // From the very first frame.
    EXPECT_LT(probability(rule, answers(lean + 0.5, lean)), 0.2);
  }
}

TEST(AlertRule, APictureOrAWordingThatRaisesEveryAnswerRaisesNoAlert) {
  AlertRule plain = decoy_rule(answers(0, 0));
  EXPECT_LT(probability(plain, answers(2.5, 2.5)), 0.2);
  AlertRule leading = decoy_rule(answers(2.5, 0));
  EXPECT_LT(probability(leading, answers(2.5, 0)), 0.2);
}

TEST(AlertRule, ADecoyThatIsReallyThereHidesNothing) {
  AlertRule rule = decoy_rule(answers(0, 0));
  EXPECT_GT(probability(rule, {2.5, 0, 9, 0}), 0.8);
}

TEST(AlertRule, AFaintYesCountsAgainstALowBackgroundUntilThatIsForgotten) {
  AlertRule rule = decoy_rule(answers(0, 0));
  EXPECT_LT(probability(rule, answers(1.3, 0)), 0.5);
  probability(rule, answers(-1, 0));
  for (int frame = 0; frame < 500; ++frame) EXPECT_GT(probability(rule, answers(1.3, 0)), 0.5);
  for (int frame = 0; frame < 500; ++frame) probability(rule, answers(0.8, 0));
  EXPECT_LT(probability(rule, answers(1.3, 0)), 0.5);
}

TEST(AlertRule, AModelThatIsSureOfItselfIsNotOverruled) {
  AlertRule rule = decoy_rule(answers(-7, -7));
  EXPECT_LT(probability(rule, answers(-1, -10)), 0.2);
  EXPECT_GT(probability(rule, answers(1, -10)), 0.8);
}

}  // namespace
}  // namespace stillframe
