#pragma once

#include "nn/norm.h"

namespace stillframe::gemma {

/// Gemma's RMSNorm, which multiplies by 1 + weight. The 1 is added as the weight loads.
inline nn::Norm load_norm(const nn::Loader& loader, int width, float epsilon) {
  return {loader, transformed(loader.source("weight", {width}), [](float x) { return 1 + x; }),
          epsilon};
}

}  // namespace stillframe::gemma
