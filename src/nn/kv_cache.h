#pragma once

#include <memory>
#include <vector>

#include "platform/platform.h"

namespace stillframe::nn {

struct KvLayout {
  int layers;
  int heads;
  int head_size;
  Precision precision = Precision::kExact;

  KvShape layer_shape(int pages) const { return {pages, heads, head_size, precision}; }
};

/// Pages of keys and values for each layer. A page number means the same place in all of them.
class KvCache {
 public:
  KvCache(Platform& platform, KvLayout layout, int pages) {
    for (int i = 0; i < layout.layers; ++i) {
      stores_.push_back(platform.make_kv_store(layout.layer_shape(pages)));
    }
  }

  /// One store that each layer overwrites. It serves batches that hold all rows of their sequences.
  static KvCache scratch(Platform& platform, KvLayout layout, int pages) {
    layout.layers = 1;
    return {platform, layout, pages};
  }

  KvStore& layer(std::size_t index) const { return *stores_[index % stores_.size()]; }

 private:
  std::vector<std::unique_ptr<KvStore>> stores_;
};

}  // namespace stillframe::nn
