#pragma once

#include <cstdint>
#include <numeric>

#include "platform/cpu/int8/kernel.h"
#include "platform/cpu/int8/quantize.h"
#include "platform/cpu/panel_matrix.h"

namespace stillframe::cpu {

/// A W8A8 linear layer: weights are quantized at load, and activations on their way into each
/// product. Both are first balanced (balance.h) and rotated (quantize.h), to tame outlier channels.
///
/// Each group of inputs has its own scale. Precision::kFine has groups of 64. kCoarse has groups of
/// up to 128, or up to 1024 with VNNI.
class Int8Matrix final : public PanelMatrix {
 public:
  static std::int64_t bytes(int outputs, int inputs, Precision precision, const Int8Kernel& kernel);

  Int8Matrix(const MatrixSource& weights, Precision precision, const Int8Kernel& kernel,
             const Threads& threads, WeightArena& arena);

  std::size_t scratch_bytes(int rows) const override;
  void multiply(const Tensor& x, const LinearOptions& options, const Tensor& y,
                const Threads& threads, void* scratch) const override;

  // The steps of `multiply`, for a caller that fuses it with other layers.

  /// Activations that are quantized for this matrix, in `scratch_bytes(rows)` of memory.
  struct QuantizedRows {
    void* scratch;
    int rows;
  };

  /// The fewest inputs that can be quantized apart from the rest of their row.
  int quantization_unit() const { return std::lcm(grouping_.size, kRotationSize); }
  /// Quantizes some of a row's inputs. They are whole units, but for the row's last.
  void quantize(std::span<const float> values, int row, int first_input, QuantizedRows out) const;
  /// Fills the block's sums.
  void sum(QuantizedRows x, Block& block) const;
  void multiply(QuantizedRows x, const LinearOptions& options, const Tensor& y,
                const Threads& threads) const;

 private:
  std::int8_t* levels_of(QuantizedRows x, int row) const;
  GroupScale* scales_of(QuantizedRows x, int row) const;
  void pack_panel(const float* rows, const RowFormat& format, std::uint8_t* out) const;
  std::uint8_t* panel(int index) const;

  Int8Kernel kernel_;
  Grouping grouping_;
  std::vector<float> input_factors_;     // [depth]
  std::shared_ptr<std::byte[]> panels_;  // Each as Int8Product describes it.
};

}  // namespace stillframe::cpu
