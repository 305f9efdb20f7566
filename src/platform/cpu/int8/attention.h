#pragma once

#include "platform/cpu/int8/kernel.h"
#include "platform/cpu/paged_store.h"

namespace stillframe::cpu {

/// Whether the sequence's queries all see all of its keys, and are enough to pay for rounding them.
bool suits_int8(const AttentionSequence& sequence, const KvShape& shape, int heads_per_key);

/// Attention with both products in int8. The store holds float16. `queries` and `out` are just
/// this sequence's rows.
///
/// Both products are the kernel's ordinary one, with a panel of queries as its "weights": keys
/// times queries gives scores, and values times rounded scores gives the output. So each lane of a
/// vector keeps to one query, and the softmax never sums across lanes.
void attend_in_int8(const Tensor& queries, const PagedStore& store,
                    const AttentionSequence& sequence, float scale, const Tensor& out,
                    const Int8Kernel& kernel, const Threads& threads, BufferPool& pool);

}  // namespace stillframe::cpu
