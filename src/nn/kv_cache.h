#pragma once

#include <memory>
#include <vector>

#include "platform/platform.h"

namespace stillframe::nn {

/// Layers with a sliding window have pages of their own, which are freed as they leave it.
struct SlidingLayers {
  int layers = 0;
  int heads = 0;
  int head_size = 0;
  int window = 0;  ///< The keys that a token sees, its own included.
};

struct KvLayout {
  int layers;
  int heads;
  int head_size;
  Precision precision = Precision::kExact;
  int recurrent_layers = 0;  ///< `layers` counts only those with full attention.
  StateShape state{};        ///< Of each recurrent layer. Its `slots` is not used.
  SlidingLayers sliding{};

  KvShape layer_shape(int pages) const { return {pages, heads, head_size, precision}; }
  KvShape sliding_shape(int pages) const {
    return {pages, sliding.heads, sliding.head_size, precision};
  }
  StateShape state_shape(int slots) const {
    StateShape shape = state;
    shape.slots = slots;
    return shape;
  }
};

/// The memory of the paged KV cache: pages for each attention layer, and slots of state for each
/// recurrent layer. A page or slot number means the same place in every layer of a kind. Which
/// request holds which is the scheduler's business.
class KvCache {
 public:
  KvCache(Platform& platform, KvLayout layout, int pages, int state_slots = 1,
          int window_pages = 1) {
    for (int i = 0; i < layout.sliding.layers; ++i) {
      sliding_stores_.push_back(platform.make_kv_store(layout.sliding_shape(window_pages)));
    }
    for (int i = 0; i < layout.recurrent_layers; ++i) {
      states_.push_back(platform.make_state_store(layout.state_shape(state_slots)));
    }
    for (int i = 0; i < layout.layers; ++i) {
      stores_.push_back(platform.make_kv_store(layout.layer_shape(pages)));
    }
  }

  /// A cache of one store that every layer overwrites. That is enough when each batch holds its
  /// sequences whole, as a vision encoder's does without reuse.
  static KvCache scratch(Platform& platform, KvLayout layout, int pages) {
    layout.layers = 1;
    return {platform, layout, pages};
  }

  KvStore& layer(std::size_t index) const { return *stores_[index % stores_.size()]; }
  KvStore& sliding_layer(std::size_t index) const { return *sliding_stores_[index]; }
  StateStore& recurrent_layer(std::size_t index) const { return *states_[index]; }

 private:
  std::vector<std::unique_ptr<KvStore>> stores_;
  std::vector<std::unique_ptr<KvStore>> sliding_stores_;
  std::vector<std::unique_ptr<StateStore>> states_;
};

}  // namespace stillframe::nn
