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
  /// Fuses several layers, such as q_proj, k_proj and v_proj, into one matrix product with their
  /// outputs side by side. `shape.outputs` is the sum of theirs.
  Linear(const Loader& loader, const std::vector<Part>& parts, const LinearShape& shape);
  /// The same from weights that are at hand, with a bias for all of them or none. Parts that were
  /// quantized differently stay apart, so that each keeps its grid.
  Linear(const Loader& loader, const std::vector<MatrixSource>& parts, const Tensor& bias,
         Precision precision);
  /// From weights that the checkpoint keeps under another name or shape. `bias` may be empty.
  Linear(const Loader& loader, const MatrixSource& weights, const Tensor& bias,
         Precision precision);

  /// The layer's own bias replaces `options.bias`. A layer of several parts takes no gate or
  /// residual.
  Tensor operator()(const Tensor& x, LinearOptions options = {}) const;

  /// Of a layer that was made from one matrix.
  PackedLayer packed() const {
    expect(pieces_.size() == 1, "a layer in one piece");
    return {pieces_.front().weights.get(), pieces_.front().bias};
  }

  Platform& platform() const { return *platform_; }

  /// A multiply-add is two operations.
  double ops_per_row() const { return ops_per_row_; }

 private:
  struct Piece {
    std::unique_ptr<PackedMatrix> weights;
    Tensor bias;
  };

  Platform* platform_;
  std::vector<Piece> pieces_;
  double ops_per_row_ = 0;
};

}  // namespace stillframe::nn
