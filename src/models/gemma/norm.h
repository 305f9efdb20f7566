#pragma once

#include "nn/norm.h"

namespace stillframe::gemma {

/// RMSNorm whose weight is stored as its distance from 1.
inline nn::Norm load_norm(const nn::Loader& loader, int width, float epsilon) {
  return {loader, transformed(loader.source("weight", {width}), [](float x) { return 1 + x; }),
          epsilon};
}

}  // namespace stillframe::gemma
