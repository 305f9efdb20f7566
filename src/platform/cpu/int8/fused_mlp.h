#pragma once

#include "platform/cpu/int8/int8_matrix.h"

namespace stillframe::cpu {

/// An int8 MLP whose hidden activations never leave the cache as floats. Each task computes a strip
/// of them for a block of rows, and at once quantizes it for the last layer. The result is that of
/// the separate layers, to the last bit.
class FusedMlp {
 public:
  FusedMlp(const MlpLayers& layers, int rows, const Threads& threads);

  /// Whether all layers are int8, there is a whole block of rows, and there are enough tasks to
  /// keep the threads equally busy.
  bool is_worthwhile() const;

  int outputs() const { return down_->outputs(); }
  void run(const Tensor& x, const Tensor& residual, const Tensor& y, BufferPool& pool) const;

 private:
  /// Narrower strips would break the streams of weights too often.
  int strip_width() const { return round_up(384, down_->quantization_unit()); }
  int strips() const { return ceil_div(down_->inputs(), strip_width()); }
  int tasks() const { return ceil_div(rows_, Block::kMaxRows) * strips(); }

  const MlpLayers& layers_;
  int rows_;
  const Threads& threads_;
  // Each is null if it is absent or not int8.
  const Int8Matrix* activated_;
  const Int8Matrix* gate_;
  const Int8Matrix* down_;
};

}  // namespace stillframe::cpu
