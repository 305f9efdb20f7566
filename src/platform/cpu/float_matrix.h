#pragma once

#include <cstdint>

#include "platform/cpu/panel_matrix.h"

namespace stillframe::cpu {

/// Weights that are kept and multiplied in float32.
class FloatMatrix final : public PanelMatrix {
 public:
  static constexpr int kPanelWidth = Block::kMaxColumns;

  static std::int64_t bytes(int outputs, int inputs);

  FloatMatrix(const MatrixSource& weights, const Threads& threads, WeightArena& arena);

  std::size_t scratch_bytes(int /*rows*/) const override { return 0; }
  void multiply(const Tensor& x, const LinearOptions& options, const Tensor& y,
                const Threads& threads, void* scratch) const override;

 private:
  float* panel(int index) const;

  std::shared_ptr<std::byte[]> weights_;  // [panels, inputs, kPanelWidth]
};

}  // namespace stillframe::cpu
