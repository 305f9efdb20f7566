#include "feed/motion_gate.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

namespace stillframe::feed {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Size kSize{320, 180};

struct Rectangle {
  int left, top, width, height;
  double level;
};

struct Shot {
  double gain = 1;
  double noise = 0;  ///< Its standard deviation.
  int shift = 0;
  std::vector<Rectangle> things{};
  std::vector<Rectangle> captions{};  ///< The light does not touch them.
};

/// Soft waves with some sharp stripes.
double backdrop(int x, int y) {
  return 100 + 30 * std::sin(x / 17.0) * std::cos(y / 11.0) + (x / 20 % 4 == 0 ? 60 : 0);
}

Image draw(const Shot& shot, std::mt19937& random) {
  std::normal_distribution<double> noise;
  Image image = black_image(kSize);
  for (int i = 0; i < std::ssize(image.rgb); ++i) {
    const int x = i / 3 % kSize.width;
    const int y = i / 3 / kSize.width;
    const auto paint = [&](const std::vector<Rectangle>& all, double under) {
      for (const auto& [left, top, width, height, level] : all) {
        if (x >= left && x < left + width && y >= top && y < top + height) return level;
      }
      return under;
    };
    double level = shot.gain * paint(shot.things, backdrop(x + shot.shift, y));
    if (shot.noise > 0) level += shot.noise * noise(random);
    image.rgb[i] = static_cast<std::uint8_t>(std::clamp(paint(shot.captions, level), 0.0, 255.0));
  }
  return image;
}

/// The seconds at which the gate opens.
std::vector<int> looks(int seconds, const std::function<Shot(int second)>& shot_at) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp,cert-msc32-c)
  MotionGate gate(draw(shot_at(0), random), 0);
  std::vector<int> times;
  for (int second = 1; second < seconds; ++second) {
    const Image image = draw(shot_at(second), random);
    const bool opens = gate.compare(image).is_worth_a_look;
    gate.observe(image, second);
    if (!opens) continue;
    gate.accept(image);
    times.push_back(second);
  }
  return times;
}

std::vector<Rectangle> during(int second, int start, int end, Rectangle thing) {
  return second >= start && second < end ? std::vector{thing} : std::vector<Rectangle>();
}

/// Three digits, of which the last changes every second and the others more rarely.
std::vector<Rectangle> clock_at(int second) {
  const auto digit = [](int left, int count) {
    return Rectangle{left, 8, 8, 8, count % 2 == 0 ? 255.0 : 0.0};
  };
  return {digit(60, second / 20), digit(72, second / 10), digit(84, second)};
}

TEST(MotionGate, OpensWhenASmallThingComesAndWhenItGoes) {
  for (const double noise : {0.0, 3.0}) {
    const auto shot = [&](int t) {
      return Shot{.noise = noise, .things = during(t, 5, 12, {150, 90, 8, 8, 30})};
    };
    EXPECT_THAT(looks(20, shot), ElementsAre(5, 12));
  }
}

TEST(MotionGate, SeesInTheDark) {
  const auto shot = [](int t) {
    return Shot{.gain = 0.15, .noise = 1, .things = during(t, 5, 12, {150, 90, 20, 40, 20})};
  };
  EXPECT_THAT(looks(20, shot), ElementsAre(5, 12));
}

TEST(MotionGate, StaysShutForNoiseAndSway) {
  EXPECT_THAT(looks(30, [](int) { return Shot{.noise = 5}; }), IsEmpty());
  EXPECT_THAT(looks(30, [](int t) { return Shot{.noise = 1, .shift = t % 2}; }), IsEmpty());
}

TEST(MotionGate, FollowsDaylightUntilItHasChangedByHalf) {
  const auto dusk = [](int t) {
    return Shot{.gain = 1 - t / 100.0, .captions = {{10, 160, 100, 10, 200}}};
  };
  EXPECT_THAT(looks(45, dusk), ElementsAre(testing::Ge(33)));
}

TEST(MotionGate, OpensWhenALampIsSwitched) {
  EXPECT_THAT(looks(10, [](int t) { return Shot{.gain = t < 5 ? 1 : 1.25}; }), ElementsAre(5));
}

TEST(MotionGate, ASlowChangeAddsUp) {
  const auto stain = [](int t) { return Shot{.things = {{150, 90, 30, 30, 100.0 - t / 2.0}}}; };
  EXPECT_THAT(looks(60, stain), testing::SizeIs(testing::AllOf(testing::Ge(2), testing::Le(5))));
}

TEST(MotionGate, LearnsAClockButNotWhatCrossesItsLine) {
  const auto shot = [](int t) {
    return Shot{.things = during(t, 33, 36, {100, 4, 12, 30, 10}), .captions = clock_at(t)};
  };
  EXPECT_THAT(looks(45, shot), ElementsAre(1, 2, 3, 4, 5, 33, 36));
}

TEST(MotionGate, DistantTrafficNearTheTopIsNoClock) {
  const auto shot = [](int t) { return Shot{.things = {{t * 29 % 300, 8, 14, 8, 250}}}; };
  EXPECT_THAT(looks(40, shot), testing::SizeIs(39));
}

TEST(MotionGate, TakesThumbnailsOfAnySize) {
  for (const Size size : {Size{1, 1}, Size{5, 3}, Size{901, 2}}) {
    Image image = black_image(size);
    MotionGate gate(image, 0);
    gate.observe(image, 1);
    EXPECT_FALSE(gate.compare(image).is_worth_a_look);
    std::ranges::fill(image.rgb, 200);
    EXPECT_TRUE(gate.compare(image).is_worth_a_look);
  }
}

}  // namespace
}  // namespace stillframe::feed
