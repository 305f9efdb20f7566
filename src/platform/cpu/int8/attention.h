#pragma once

#include <memory>
#include <vector>

#include "platform/cpu/int8/attention_kernel.h"
#include "platform/cpu/paged_store.h"

namespace stillframe::cpu {

/// A vision encoder's attention with both matrix products in int8, as in SageAttention. The store
/// holds float16, and a sequence's keys and values are quantized when it is attended to.
///
/// Both products use the linear layers' integer kernel, with a panel of queries in the place of the
/// weights: keys times queries gives the scores, and values times quantized probabilities gives the
/// output. So each lane of a vector stays with one query, and the softmax never sums across lanes.
///
/// Quantizing only pays for a query that attends to many keys, from the first on. Other queries,
/// such as those of windowed attention, go to the float kernel. The choice depends on nothing but
/// the query's own keys, so results are the same however the rows are cut into calls.
class Int8Attention {
 public:
  Int8Attention(const Int8Kernel& kernel, const Threads& threads, BufferPool& pool)
      : kernel_(kernel), threads_(threads), pool_(pool) {}

  void run(const Tensor& queries, const PagedStore& store,
           std::span<const AttentionSequence> sequences, float scale, const Tensor& out);

  /// Must be called whenever a store is written.
  void forget(const KvStore& store) {
    if (&store == quantized_.store) quantized_.store = nullptr;
  }

 private:
  /// The keys and values that were quantized last. An encoder takes a large slice's queries a block
  /// at a time, and all of those calls share them.
  struct QuantizedKv {
    const KvStore* store = nullptr;
    std::vector<int> pages;
    int keys = 0;
    std::vector<RoundedHead> heads;
    std::shared_ptr<void> memory;
  };

  void quantize(const PagedStore& store, std::span<const int> pages, int keys);
  /// Attends over `quantized_`.
  void attend(const Tensor& queries, float scale, const Tensor& out) const;

  const Int8Kernel& kernel_;
  const Threads& threads_;
  BufferPool& pool_;
  QuantizedKv quantized_;
};

}  // namespace stillframe::cpu
