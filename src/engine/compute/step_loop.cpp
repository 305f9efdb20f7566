#include "engine/compute/step_loop.h"

namespace stillframe {

StepLoop::StepLoop(const Network& network, const StackCosts& decoder_costs, Platform& platform,
                   const StepLimits& limits)
    : platform_(platform),
      decoder_activation_bytes_(limits.decoder_activation_bytes),
      scheduler_(limits.scheduler, {decoder_costs.product_ops, decoder_costs.attention_ops}),
      encoder_(*network.encoder, platform, scheduler_.encoder_queue(), endings_),
      decoder_(*network.decoder, platform, limits.scheduler.batcher, scheduler_.batcher(),
               endings_) {}

void StepLoop::end(JobId job, const std::exception_ptr& failure) {
  encoder_.end(job, failure);
  decoder_.end(job, failure);
  endings_.push_back({job, failure});  // In case neither runner had it.
}

bool StepLoop::step() {
  Load load = decoder_.prepare();
  load.is_encoding = encoder_.is_encoding();
  const StepPlan plan = scheduler_.plan(load);
  // The limit counts from the tensors that exist, so it is set only between the encoder's batches.
  if (!load.is_encoding) {
    platform_.limit_workspace(decoder_activation_bytes_ +
                              encoder_.activation_bytes(plan.new_slices));
  }

  const std::size_t endings_before = endings_.size();
  StepTimes times;
  encoder_.run(plan, times);
  decoder_.run(plan.chunks, times);
  scheduler_.record(plan, times);
  decoder_.commit(plan.chunks, times.decoder);
  return !plan.empty() || endings_.size() > endings_before;
}

}  // namespace stillframe
