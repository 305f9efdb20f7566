#pragma once

#include <rapidcheck.h>

namespace stillframe {

/// From `low` to `high`, both included, however small the case that is being generated.
inline int between(int low, int high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

}  // namespace stillframe
