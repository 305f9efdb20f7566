#pragma once

#include "nn/norm.h"

namespace stillframe::gemma {

/// Gemma's RMSNorm, which multiplies by 1 + weight.
inline nn::Norm load_norm(const nn::Loader& loader, int width, float epsilon) {
  return nn::Norm::zero_centred(loader, loader.source("weight", {width}), epsilon);
}

}  // namespace stillframe::gemma
