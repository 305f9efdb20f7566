#include "scheduler/encoder_queue.h"

namespace stillframe {

ItemId EncoderQueue::add(std::int64_t patches, int priority) {
  const ItemId id{priority, patches_taken_ + patches, arrivals_++};
  items_.try_emplace(id);
  return id;
}

void EncoderQueue::add_slice(ItemId id, int patches, bool runs_alone) {
  items_.at(id).push_back({patches, runs_alone});
}

std::vector<ItemId> EncoderQueue::take_batch() {
  std::vector<ItemId> batch;
  int room = batch_patches_;
  for (auto& [id, slices] : items_) {
    while (!slices.empty()) {
      const auto [patches, runs_alone] = slices.front();
      if (!batch.empty() && (runs_alone || patches > room)) return batch;
      slices.pop_front();
      batch.push_back(id);
      patches_taken_ += patches;
      room -= patches;
      if (runs_alone) return batch;
    }
  }
  return batch;
}

}  // namespace stillframe
