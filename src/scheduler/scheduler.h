#pragma once

#include <span>
#include <vector>

#include "scheduler/continuous_batcher.h"
#include "scheduler/encoder_queue.h"
#include "scheduler/pace.h"

namespace stillframe {

/// The decoder's operations for one token. A multiply-add is two operations.
struct TokenCost {
  double products;
  double attention;  ///< For each key that the token attends to.

  /// Attention is not quantized, so its operations take about three times as long.
  double with_keys(double keys) const { return products + 3 * attention * keys; }
};

struct SchedulerLimits {
  BatcherLimits batcher;
  int step_tokens;                ///< The most in one step: max_num_batched_tokens.
  int encoder_batch_patches = 0;  ///< See `EncoderQueue`.
};

/// What the scheduler must know about the work in progress to plan a step.
struct Load {
  bool is_encoding = false;      ///< Whether a batch of slices has begun and is not finished.
  int generating = 0;            ///< Requests that are past their first token.
  bool has_live_reader = false;  ///< Whether someone is watching one of those as it streams.
  int longest_sequence = 0;      ///< In tokens.
};

/// How far to take the vision encoder in one step, in operations.
struct EncoderTurn {
  double ops = 0;        ///< Whole stages are run for as long as they fit in this.
  double block_ops = 0;  ///< The first stage always runs, or a block of its rows of this size.
};

/// One step: a turn of the vision encoder, and then one batch of the decoder. Either may be empty.
struct StepPlan {
  std::vector<ItemId> new_slices{};  ///< A batch for the encoder to begin.
  EncoderTurn encoder{};
  std::span<const Chunk> chunks{};

  bool empty() const { return new_slices.empty() && encoder.ops == 0 && chunks.empty(); }
};

/// What a step's two halves took, measured until the device had finished them.
struct StepTimes {
  double encoder_ops = 0;
  Seconds encoder{};
  Seconds decoder{};
};

/// The one place that decides what runs. It has no tensors, clocks or threads: it is told how long
/// each step took, and the same calls always give the same plans.
///
/// While both have work, the vision encoder and the decoder get equal shares of the time. While an
/// answer is streaming, the encoder's turns and the prompts' chunks are both kept short, so that an
/// image of any size delays the next token only for a moment.
class Scheduler {
 public:
  Scheduler(const SchedulerLimits& limits, TokenCost cost);

  // Work is added to these and removed from them.
  EncoderQueue& encoder_queue() { return encoder_queue_; }
  ContinuousBatcher& batcher() { return batcher_; }
  SchedulerStats stats() const { return batcher_.stats(); }

  /// An empty plan means that nothing can run until more work arrives. The chunks are valid until
  /// the next plan.
  StepPlan plan(const Load& load);
  void record(const StepPlan& plan, const StepTimes& times);

 private:
  int token_budget(const Load& load) const;

  int step_tokens_;
  TokenCost cost_;
  EncoderQueue encoder_queue_;
  ContinuousBatcher batcher_;
  Pace encoder_pace_;
  Pace decoder_pace_;
  Seconds encoder_credit_{};  // How much more time the decoder has had than the encoder.
};

}  // namespace stillframe
