#pragma once

#include <span>

#include "platform/cpu/paged_store.h"
#include "platform/cpu/threads.h"

namespace stillframe::cpu {

/// Paged attention in float32, in the manner of FlashAttention. Keys are taken a chunk at a time
/// with an online softmax, so the scores never leave the cache, and the memory that it takes does
/// not grow with the length of a sequence.
void paged_attention(const Tensor& queries, const PagedStore& store,
                     std::span<const AttentionSequence> sequences, float scale, const Tensor& out,
                     const Threads& threads, BufferPool& pool);

}  // namespace stillframe::cpu
