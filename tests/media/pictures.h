#pragma once

#include <random>

#include "media/image.h"

namespace stillframe {

inline Image noise_image(Size size, unsigned seed) {
  std::mt19937 random(seed);
  Image image = black_image(size);
  for (std::uint8_t& sample : image.rgb) sample = random() % 256;
  return image;
}

}  // namespace stillframe
