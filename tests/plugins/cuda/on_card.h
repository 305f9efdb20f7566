#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <vector>

#include "emulation/bfloat16.h"
#include "emulation/machine.h"
#include "plugin/platform.h"

namespace stillframe {

/// Whatever a test does to the emulated machine, the next starts afresh, and nothing may leak.
class OnCard : public testing::Test {
 protected:
  OnCard() {
    emulation::machine = {};
    emulation::counts = {};
  }
  ~OnCard() override { EXPECT_EQ(emulation::counts.held_bytes, 0); }
};

inline std::shared_ptr<const plugin::Device> open_emulated_device(int threads = 1) {
  return std::make_shared<const plugin::Device>(
      plugin::Plugin{"cuda", "cuda.so", *stillframe_plugin()->platform},
      StillframeOpenOptions{sizeof(StillframeOpenOptions), threads, 0});
}

inline std::unique_ptr<Platform> open_emulated_platform(int threads = 1) {
  return plugin::make_platform(open_emulated_device(threads));
}

inline float rounded(float value) { return emulation::widen(emulation::narrow(value)); }

/// Numbers that bfloat16 holds exactly.
inline std::vector<float> draw(std::minstd_rand& random, int count, float deviation = 1) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = rounded(normal(random));
  return values;
}

inline std::vector<float> draw(int count, unsigned seed = 1) {
  std::minstd_rand random(seed);
  return draw(random, count);
}

}  // namespace stillframe
