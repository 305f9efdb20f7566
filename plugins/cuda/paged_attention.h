#pragma once

#include <span>
#include <vector>

#include "attention_plan.h"
#include "context.h"
#include "recent.h"

namespace stillframe::cuda {

struct KvStore {
  CardMemory memory;
  KvView view;
  int page_size;
};

class PagedAttention {
 public:
  explicit PagedAttention(Context& context) : context_(context) {}

  static bool supports(const StillframeKvShape& shape) {
    return shape.head_size <= kMaxHeadSize && shape.page_size % kStretch == 0;
  }
  static bool supports(const StillframeAttend& call) {
    return call.head_size <= kMaxHeadSize && call.scale > 0;
  }

  static std::int64_t store_bytes(const StillframeKvShape& shape);
  KvStore make_store(const StillframeKvShape& shape);

  void write(const KvStore& store, View keys, View values, std::span<const int> slots);
  void attend(View out, View queries, const KvStore& store,
              std::span<const StillframeSequence> sequences, float scale);

 private:
  struct SentPlan {
    int tile_rows;
    int tile_count;
    int split_row_count;
    int partials;
    Pool::Lease tiles;
    Pool::Lease split_rows;
    Pool::Lease visible;
    Pool::Lease stretches;
  };

  const SentPlan& plan_for(std::span<const StillframeSequence> sequences, AttentionShape shape);

  Context& context_;
  Recent<Pool::Lease> slots_;
  Recent<SentPlan> plans_;
  std::vector<int> key_;  // A member only so that its buffer is reused.
};

}  // namespace stillframe::cuda
