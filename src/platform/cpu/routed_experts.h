#pragma once

#include <vector>

#include "platform/cpu/memory.h"
#include "platform/cpu/threads.h"
#include "platform/host_platform.h"

namespace stillframe::cpu {

/// `Platform::routed_experts`. Rows are grouped by expert, so each expert that is used is read from
/// memory once, and the others not at all. Experts run side by side, since in a step of generation
/// one alone is too small to share among threads.
class RoutedExperts {
 public:
  RoutedExperts(const Threads& threads, BufferPool& pool) : threads_(threads), pool_(pool) {}

  void run(const Tensor& x, const Tensor& logits, const HostExperts& experts,
           const ExpertOptions& options, const Tensor& y);

 private:
  /// One row's visit to one expert.
  struct Visit {
    int expert;
    float weight;
    int place = 0;  ///< Among all visits, once they are grouped by expert.
  };
  struct Group {
    int expert;
    int first_place;
    int rows;
    std::size_t scratch_offset;
  };

  void route(const Tensor& logits, const HostExperts& experts, int top_k);
  /// Returns the bytes of scratch that the groups need.
  std::size_t group_by_expert(std::span<const Expert> experts);

  const Threads& threads_;
  BufferPool& pool_;
  // These keep their memory from call to call.
  std::vector<Visit> visits_;  // [rows, visits of a row]
  std::vector<int> next_places_;
  std::vector<Group> groups_;
};

}  // namespace stillframe::cpu
