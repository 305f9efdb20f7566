#include "scheduler/scheduler.h"

#include <algorithm>

namespace stillframe {
namespace {

/// What the encoder, and likewise prompts, may add to the wait for a streaming answer's next token.
constexpr Seconds kShortTurn{0.06};
/// Otherwise, work is cut only so that new requests and cancellations are noticed in good time.
constexpr Seconds kLongEncoderBlock{0.5};
constexpr Seconds kLongDecoderStep{2};
/// An encoder that has the device to itself pauses this often, if a stage has just ended.
constexpr Seconds kLoneEncoderTurn{0.005};

/// A prefill of fewer tokens spends more time on reading weights than on using them.
constexpr int kFewestTokens = 16;
/// With this many, that cost no longer shows, so a large model's step is stretched towards them.
constexpr double kEfficientTokens = 256;
constexpr Seconds kLongestDecoderStep{8};

}  // namespace

Scheduler::Scheduler(const SchedulerLimits& limits, TokenCost cost)
    : step_tokens_(limits.step_tokens),
      cost_(cost),
      encoder_queue_(limits.encoder_batch_patches),
      batcher_(limits.batcher) {}

StepPlan Scheduler::plan(const Load& load) {
  StepPlan step{.chunks = batcher_.plan(token_budget(load))};
  if (!load.is_encoding) step.new_slices = encoder_queue_.take_batch();
  const bool has_encoder_work = load.is_encoding || !step.new_slices.empty();

  // Neither side saves up time while the other has no work.
  if (!has_encoder_work || step.chunks.empty()) encoder_credit_ = {};
  if (load.has_live_reader) encoder_credit_ = std::min(encoder_credit_, kShortTurn);
  const Seconds turn = step.chunks.empty() ? kLoneEncoderTurn : encoder_credit_;
  if (has_encoder_work && turn > Seconds()) {
    const Seconds block = step.chunks.empty() ? kLongEncoderBlock : std::max(turn, kShortTurn);
    step.encoder = {encoder_pace_.ops_within(turn), encoder_pace_.ops_within(block)};
  }
  return step;
}

void Scheduler::record(const StepPlan& plan, const StepTimes& times) {
  if (times.encoder_ops > 0) encoder_pace_.record(times.encoder_ops, times.encoder);
  int tokens = 0;
  double ops = 0;
  for (const Chunk& chunk : plan.chunks) {
    tokens += chunk.tokens;
    ops += chunk.tokens * cost_.with_keys(chunk.first_token + chunk.tokens / 2.0);
  }
  if (tokens >= kFewestTokens) decoder_pace_.record(ops, times.decoder);
  if (tokens == 0) return;
  // A block that took far longer than foreseen is not held against the encoder in full.
  encoder_credit_ = std::max(encoder_credit_ + times.decoder - times.encoder, -kLongEncoderBlock);
}

int Scheduler::token_budget(const Load& load) const {
  const auto tokens_within = [&](Seconds time) {
    return decoder_pace_.ops_within(time) / cost_.with_keys(load.longest_sequence);
  };
  const double prefill = load.has_live_reader
                             ? tokens_within(kShortTurn)
                             : std::clamp(kEfficientTokens, tokens_within(kLongDecoderStep),
                                          tokens_within(kLongestDecoderStep));
  const double tokens = load.generating + std::max<double>(prefill, kFewestTokens);
  return static_cast<int>(std::min<double>(step_tokens_, tokens));
}

}  // namespace stillframe
