#pragma once

#include <span>

#include "platform/cpu/paged_store.h"
#include "platform/cpu/threads.h"

namespace stillframe::cpu {

/// Fused attention. Keys are taken a chunk at a time under a running softmax, so the scores never
/// leave the cache and memory does not grow with the length of a sequence.
void attend(const Tensor& queries, const PagedStore& store,
            std::span<const AttentionSequence> sequences, float scale, const Tensor& out,
            const Threads& threads, BufferPool& pool);

}  // namespace stillframe::cpu
