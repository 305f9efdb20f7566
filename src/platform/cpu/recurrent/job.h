#pragma once

#include <algorithm>
#include <cmath>

#include "platform/cpu/recurrent/slot_store.h"
#include "platform/cpu/threads.h"

namespace stillframe::cpu {

/// The tensors of one call of a recurrent layer, with the sequences one after another.
struct RecurrentBatch {
  const SlotStore& store;
  std::span<const ScanSequence> sequences;
  const Tensor& x;
  const Tensor& mixed;  ///< [rows, channels]: scratch for the convolution's output.
  const Tensor& y;      ///< [rows, inner_width]
};

/// One sequence of a batch.
struct RecurrentJob : RecurrentBatch {
  ScanSequence sequence;
  int first_row;
};

/// Calls work(job, task) in parallel, for `tasks` tasks of each sequence.
void for_each_job(const RecurrentBatch& batch, int tasks, const Threads& threads,
                  const auto& work) {
  threads.run(static_cast<int>(batch.sequences.size()) * tasks, [&](int task) {
    int first_row = 0;
    for (const ScanSequence& before : batch.sequences.first(task / tasks)) first_row += before.rows;
    work(RecurrentJob{batch, batch.sequences[task / tasks], first_row}, task % tasks);
  });
}

inline float softplus(float x) { return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x))); }

/// Keeps products of decays away from slow subnormal numbers.
inline float flushed(float x) { return x < 0x1p-60F ? 0 : x; }

}  // namespace stillframe::cpu
