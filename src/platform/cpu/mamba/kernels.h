#pragma once

#include "platform/cpu/mamba/slot_store.h"

namespace stillframe::cpu {

/// One sequence of a scan.
struct ScanJob {
  const ScanWeights& weights;
  const SlotStore& store;
  ScanSequence sequence;
  const Tensor& x;      ///< [all rows, channels + heads]
  const Tensor& mixed;  ///< [all rows, channels]: x, B and C after the convolution.
  const Tensor& y;      ///< [all rows, inner_width]
  int first_row;
};

/// The causal convolution: fills some columns of `mixed`, and saves their last inputs in the slot.
void convolve_channels(const ScanJob& job, int first, int count);

/// The scan: fills the columns of `y` for some heads of one group, and saves their SSM state.
void scan_heads(const ScanJob& job, int first, int count);

}  // namespace stillframe::cpu
