#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "nn/loader.h"

namespace stillframe::nn {

struct LinearShape {
  int inputs;
  int outputs;
  bool bias;
  Precision precision;
};

class Linear {
 public:
  /// One of several layers that read the same input.
  struct Part {
    std::string_view name;
    int outputs;
  };

  Linear(const Loader& loader, const LinearShape& shape);
  /// Several layers as one product, their outputs side by side. `shape.outputs` is their sum.
  Linear(const Loader& loader, const std::vector<Part>& parts, const LinearShape& shape);
  /// From weights that the checkpoint keeps under another name or shape. `bias` may be empty.
  Linear(const Loader& loader, const MatrixSource& weights, Tensor bias, Precision precision);

  /// `options.bias` is the layer's own.
  Tensor operator()(const Tensor& x, LinearOptions options = {}) const;

 private:
  Platform* platform_;
  std::unique_ptr<PackedMatrix> weights_;
  Tensor bias_;
};

}  // namespace stillframe::nn
