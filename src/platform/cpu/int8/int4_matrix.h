#pragma once

#include <cstdint>

#include "platform/cpu/int8/kernel.h"
#include "platform/cpu/panel_matrix.h"

namespace stillframe::cpu {

/// A W4A8 linear layer, for weights that come with a `Grid`. They keep its levels, and so cannot be
/// balanced or rotated as an `Int8Matrix` is. Activations get a scale for every 32 instead.
class Int4Matrix final : public PanelMatrix {
 public:
  static std::int64_t bytes(const MatrixSource& weights, const Int8Kernel& kernel);

  Int4Matrix(const MatrixSource& weights, const Int8Kernel& kernel, const Threads& threads,
             WeightArena& arena);

  std::size_t scratch_bytes(int rows) const override;
  void multiply(const Tensor& x, const LinearOptions& options, const Tensor& y,
                const Threads& threads, void* scratch) const override;

 private:
  void pack_panel(const Grid& grid, int index);
  std::uint8_t* group_in(int panel, int group) const;

  Int8Kernel kernel_;
  int group_size_;
  std::vector<int> order_;
  /// Each output's scales are stored as multiples of this, so that they fit float16's range.
  std::vector<float> units_;
  std::shared_ptr<std::byte[]> panels_;  // Each as Int4Product describes it.
};

}  // namespace stillframe::cpu
