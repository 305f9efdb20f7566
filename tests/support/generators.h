#pragma once

#include <rapidcheck.h>

namespace stillframe {

/// A number from `low` to `high`, both included, whatever RapidCheck's current size is.
inline int between(int low, int high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

}  // namespace stillframe
