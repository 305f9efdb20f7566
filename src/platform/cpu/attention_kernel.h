#pragma once

#include <span>

#include "platform/cpu/paged_store.h"

namespace stillframe::cpu {

inline constexpr int kMaxQueries = 48;

struct Query {
  const float* vector;  ///< [head_size]
  KeyRange visible;
  float* out;           ///< [head_size]
  float* log2_sum_exp;  ///< Unless null, gets log2 of the softmax's denominator.
};

/// Up to kMaxQueries queries over one head of one sequence.
struct QueryBlock {
  std::span<const Query> queries;
  const PagedStore& store;
  int head;
  std::span<const int> pages;
  float scale;
};

void attend_block(const QueryBlock& block);

}  // namespace stillframe::cpu
