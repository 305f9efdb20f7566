#pragma once

#include <string>
#include <string_view>

namespace stillframe {

inline std::string repeat(std::string_view text, int count) {
  std::string repeated;
  for (int i = 0; i < count; ++i) repeated += text;
  return repeated;
}

}  // namespace stillframe
