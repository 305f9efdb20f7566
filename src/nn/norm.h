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

  Tensor operator()(const Tensor& x) const { return platform_->normalize(x, options_); }

 private:
  Platform* platform_;
  NormOptions options_;
};

}  // namespace stillframe::nn
