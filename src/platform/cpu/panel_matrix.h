#pragma once

#include <algorithm>

#include "base/numbers.h"
#include "platform/cpu/memory.h"
#include "platform/cpu/threads.h"
#include "platform/cpu/weight_arena.h"
#include "platform/platform.h"

namespace stillframe::cpu {

/// The part of a linear layer's output that one task computes: some rows, and one panel's columns.
struct Block {
  static constexpr int kMaxRows = 96;
  static constexpr int kMaxColumns = 64;

  int first_row;
  int rows;
  int panel;
  int panel_width;
  /// The pieces of the output, gate and residual that the epilogue will touch. They lie too far
  /// apart for the hardware prefetcher, so the kernel prefetches them while it multiplies.
  const float* prefetch_rows[3 * kMaxRows];
  int prefetch_row_count;
  alignas(kCacheLine) float sums[kMaxRows * kMaxColumns];  ///< [rows, panel_width]
};

void list_prefetch_rows(Block& block, const LinearOptions& options, const Tensor& y);

/// The fused epilogue: applies the options to a block's sums while they are in cache, and writes
/// `y`.
void finish_block(const Block& block, const LinearOptions& options, const Tensor& y);

/// Prepacked weights. They are cut into panels of a few outputs, each laid out in the order that
/// its kernel reads it. A panel is packed as soon as it is read from the file, so loading never
/// holds a second copy of a matrix.
class PanelMatrix : public PackedMatrix {
 public:
  int outputs() const { return outputs_; }
  int inputs() const { return inputs_; }
  int panel_width() const { return panel_width_; }

  /// The room that `multiply` needs for its rounded activations.
  virtual std::size_t scratch_bytes(int rows) const = 0;
  /// Several threads may call this at once, each with its own scratch.
  virtual void multiply(const Tensor& x, const LinearOptions& options, const Tensor& y,
                        const Threads& threads, void* scratch) const = 0;

 protected:
  PanelMatrix(const MatrixSource& weights, int panel_width)
      : outputs_(weights.rows), inputs_(weights.columns), panel_width_(panel_width) {}

  int panels() const { return ceil_div(outputs_, panel_width_); }

  /// Calls pack(panel, its weights as [panel_width, inputs]). The last is padded with zeros.
  template <class Pack>
  void read_panels(const MatrixSource& weights, const Threads& threads, const Pack& pack) const {
    threads.run(panels(), [&](int panel) {
      const int first = panel * panel_width_;
      const std::size_t present = std::min(panel_width_, outputs_ - first);
      std::vector<float> rows(static_cast<std::size_t>(panel_width_) * inputs_);
      weights.read(first, std::span(rows).first(present * inputs_));
      pack(panel, rows.data());
    });
  }

  /// Fills `y` in parallel: for each block, calls sum(block) and then applies the epilogue.
  template <class Sum>
  void compute_blocks(const LinearOptions& options, const Tensor& y, const Threads& threads,
                      const Sum& sum) const {
    // Neighbouring tasks share their rows, which stay in cache as the panels stream past.
    threads.run(ceil_div(y.rows(), Block::kMaxRows) * panels(), [&](int task) {
      Block block;  // Filled field by field, since an initializer would zero all of `sums`.
      block.first_row = task / panels() * Block::kMaxRows;
      block.rows = std::min(Block::kMaxRows, y.rows() - block.first_row);
      block.panel = task % panels();
      block.panel_width = panel_width_;
      list_prefetch_rows(block, options, y);
      sum(block);
      finish_block(block, options, y);
    });
  }

 private:
  int outputs_;
  int inputs_;
  int panel_width_;
};

}  // namespace stillframe::cpu
