#pragma once

#include "nn/loader.h"

namespace stillframe::nn {

/// RMSNorm has a weight, and LayerNorm a weight and a bias.
class Norm {
 public:
  Norm(const Loader& loader, NormKind kind, int width, float epsilon)
      : platform_(&loader.platform()),
        options_{.kind = kind,
                 .epsilon = epsilon,
                 .weight = loader.upload(loader.source("weight", {width})),
                 .bias = kind == NormKind::kLayer ? loader.upload(loader.source("bias", {width}))
                                                  : Tensor()} {}

  /// RMSNorm, from a weight that the checkpoint keeps in another form.
  Norm(const Loader& loader, const MatrixSource& weight, float epsilon)
      : platform_(&loader.platform()),
        options_{.kind = NormKind::kRms, .epsilon = epsilon, .weight = loader.upload(weight)} {}

  /// RMSNorm that multiplies by 1 + weight, as in Gemma 3 and Qwen3.5.
  static Norm zero_centred(const Loader& loader, const MatrixSource& weight, float epsilon) {
    if (!loader.platform().has_zero_centred_norm()) {
      return {loader, transformed(weight, [](float x) { return 1 + x; }), epsilon};
    }
    Norm norm(loader, weight, epsilon);
    norm.options_.kind = NormKind::kZeroCentred;
    return norm;
  }

  static Norm without_weight(const Loader& loader, int width, float epsilon) {
    return {loader, matrix_of(std::vector(width, 1.0F), width), epsilon};
  }

  Tensor operator()(const Tensor& x) const { return platform_->normalize(x, options_); }

 private:
  Platform* platform_;
  NormOptions options_;
};

}  // namespace stillframe::nn
