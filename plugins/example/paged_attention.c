#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "example.h"

struct StillframeKvStore {
  StillframeKvShape shape;
  float entries[];  ///< [heads, slots, 2, head_size]: a key, and then its value.
};

static int64_t entry_index(const StillframeKvShape* shape, int head, int slot) {
  return ((int64_t)head * shape->pages * shape->page_size + slot) * 2 * shape->head_size;
}

int64_t kv_bytes(StillframeDevice* device, const StillframeKvShape* shape) {
  (void)device;
  return (int64_t)sizeof(float) * entry_index(shape, shape->heads, 0);
}

StillframeError make_kv_store(StillframeDevice* device, const StillframeKvShape* shape,
                              StillframeKvStore** store) {
  *store = malloc(sizeof **store + kv_bytes(device, shape));
  if (!*store) return "out of memory";
  (*store)->shape = *shape;
  return NULL;
}

void release_kv_store(StillframeDevice* device, StillframeKvStore* store) {
  (void)device;
  free(store);
}

StillframeError write_kv(StillframeDevice* device, const StillframeWriteKv* arguments) {
  (void)device;
  StillframeKvStore* const store = arguments->store;
  const int size = store->shape.head_size;
  for (int row = 0; row < arguments->keys.rows; ++row) {
    for (int head = 0; head < store->shape.heads; ++head) {
      float* const entry = store->entries + entry_index(&store->shape, head, arguments->slots[row]);
      memcpy(entry, row_of(&arguments->keys, row) + head * size, size * sizeof(float));
      memcpy(entry + size, row_of(&arguments->values, row) + head * size, size * sizeof(float));
    }
  }
  return NULL;
}

/// One head of one query, with an online softmax: the sums are rescaled whenever a score is the
/// highest so far, so the keys are read only once.
static void attend_once(const StillframeAttend* arguments, const int32_t* pages,
                        StillframeKeyRange visible, int row, int query_head) {
  const StillframeKvShape* const shape = &arguments->store->shape;
  const int size = shape->head_size;
  const int head = query_head * shape->heads / (arguments->queries.columns / size);
  const float* const query = row_of(&arguments->queries, row) + query_head * size;

  float sums[kMaxHeadSize] = {0};
  float total = 0;
  float highest = -INFINITY;
  for (int key = visible.first; key <= visible.last; ++key) {
    const int slot = pages[key / shape->page_size] * shape->page_size + key % shape->page_size;
    const float* const entry = arguments->store->entries + entry_index(shape, head, slot);
    const float score = arguments->scale * dot(query, entry, size);
    if (score > highest) {
      const float shrink = expf(highest - score);
      for (int i = 0; i < size; ++i) sums[i] *= shrink;
      total *= shrink;
      highest = score;
    }
    const float weight = expf(score - highest);
    for (int i = 0; i < size; ++i) sums[i] += weight * entry[size + i];
    total += weight;
  }
  float* const out = row_of(&arguments->out, row) + query_head * size;
  for (int i = 0; i < size; ++i) out[i] = sums[i] / total;
}

StillframeError attend(StillframeDevice* device, const StillframeAttend* arguments) {
  (void)device;
  for (int head = 0; head < arguments->queries.columns / arguments->head_size; ++head) {
    int row = 0;
    for (int i = 0; i < arguments->sequence_count; ++i) {
      const StillframeSequence* const sequence = &arguments->sequences[i];
      for (int query = 0; query < sequence->query_count; ++query) {
        attend_once(arguments, sequence->pages, sequence->visible[query], row++, head);
      }
    }
  }
  return NULL;
}
